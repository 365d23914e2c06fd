"""usage: diner.py threads|greeter|serial|loop|pool ADDRESS [UPSTREAM]

A server in several styles. ADDRESS is a port on 127.0.0.1, 0 for any, or a path; it prints the one
that it got. A request is a line, a verb and a number, and the reply ends with "ok\\n".
"""

import asyncio
import os
import socket
import sys
import tempfile
import threading
import time

news = threading.Condition()


def listen(address: str) -> socket.socket:
    if address.isdigit():
        listener = socket.create_server(("127.0.0.1", int(address)), backlog=512)
        print(listener.getsockname()[1], flush=True)
    else:
        listener = socket.create_server(address, family=socket.AF_UNIX, backlog=512)
        print(address, flush=True)
    return listener


def work(verb: str, number: int) -> None:
    end = time.monotonic() + number / 1000
    if verb == "nap":
        time.sleep(number / 1000)
    while verb == "spin" and time.monotonic() < end:
        pass


def serve(connection: socket.socket, greets: bool = False) -> None:
    with connection, connection.makefile("rb") as lines:
        if greets:
            connection.sendall(b"ok\n")
        for line in lines:
            verb, number = line.split()[0].decode(), int(line.split()[1])
            work(verb, number)
            if verb == "upload":
                lines.read(number)
            elif verb == "download":
                connection.sendall(bytes(number))
            elif verb == "file":
                with tempfile.TemporaryFile() as file:
                    file.write(bytes(number) + b"ok\n")
                    file.flush()
                    connection.sendfile(file, 0)
                continue
            elif verb in ("poll", "news"):
                with news:
                    news.wait() if verb == "poll" else news.notify_all()
            connection.sendall(b"ok\n")


async def run_loop(listener: socket.socket, has_pool: bool, upstream: str) -> None:
    event = asyncio.Event()

    async def tick(writer: asyncio.StreamWriter, count: int) -> None:
        for _ in range(count):
            await asyncio.sleep(0.05)
            writer.write(b"tick\n")

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await reader.readline():
            verb, number = line.split()[0].decode(), int(line.split()[1])
            if upstream:
                answers, calls = await asyncio.open_connection("127.0.0.1", int(upstream))
                calls.write(line)
                await answers.readline()
                calls.close()
            elif has_pool:
                await asyncio.to_thread(work, verb, number)
            else:
                work(verb, number)
            if verb == "later":
                await asyncio.sleep(number / 1000)
            elif verb == "ticks":
                await tick(writer, number)
            elif verb == "upload":
                await reader.readexactly(number)
            elif verb == "download":
                writer.write(bytes(number))
            elif verb == "poll":
                await event.wait()
            elif verb == "news":
                event.set()
                event.clear()
            writer.write(b"ok\n")
            await writer.drain()
            if verb == "expire":
                await asyncio.sleep(number / 1000)
                writer.write(b"bye\n")
        writer.close()

    await (await asyncio.start_server(handle, sock=listener, backlog=512)).serve_forever()


def main(style: str, address: str, upstream: str = "") -> None:
    os.close(0)
    listener = listen(address)
    if style in ("loop", "pool"):
        asyncio.run(run_loop(listener, style == "pool", upstream))
    while True:
        connection = listener.accept()[0]
        if connection.family == socket.AF_INET:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if style == "serial":
            serve(connection)
        else:
            threading.Thread(target=serve, args=(connection, style == "greeter")).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
