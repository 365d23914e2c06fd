"""A client that times its own requests, and prints their count and percentiles as JSON.

It connects, prints "ready", and waits for the file given by --after. Each connection then sends the
REQUESTs in turn, --count times in all.
"""

import argparse
import json
import os
import socket
import ssl
import struct
import threading
import time


class Connection:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        if options.address.isdigit():
            self.socket = socket.create_connection(("127.0.0.1", int(options.address)))
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(options.address)
        if options.protocol == "https":
            self.socket = ssl._create_unverified_context().wrap_socket(self.socket)
        self.replies = self.socket.makefile("rb")
        if options.protocol == "greeted":
            self.replies.readline()
        elif options.protocol == "postgres":
            words = struct.pack("!I", 3 << 16) + b"user\0bench\0database\0postgres\0\0"
            self.socket.sendall(struct.pack("!I", 4 + len(words)) + words)
            self.read_postgres()
        elif options.protocol == "mariadb":
            self.read_mariadb()
            self.send_mariadb(1, struct.pack("<IIB23x", 0x8201, 1 << 24, 8) + b"root\0\0")

    def read_postgres(self) -> None:
        kind = b""
        while kind != b"Z":
            kind, size = struct.unpack("!cI", self.replies.read(5))
            self.replies.read(size - 4)

    def read_mariadb(self) -> None:
        self.replies.read(int.from_bytes(self.replies.read(4)[:3], "little"))

    def send_mariadb(self, sequence: int, body: bytes) -> None:
        self.socket.sendall(struct.pack("<I", len(body) | sequence << 24) + body)
        self.read_mariadb()

    def ask_http(self, path: bytes) -> None:
        self.socket.sendall(b"GET " + path + b" HTTP/1.1\r\nHost: test\r\n\r\n")
        size = 0
        while (line := self.replies.readline().lower()).strip():
            size = int(line.split()[1]) if line.startswith(b"content-length:") else size
        self.replies.read(size)

    def ask_fastcgi(self, script: bytes) -> None:
        pairs = ((b"SCRIPT_FILENAME", script), (b"REQUEST_METHOD", b"GET"))
        values = b"".join(bytes((len(key), len(value))) + key + value for key, value in pairs)
        records = ((1, struct.pack("!HB5x", 1, 1)), (4, values), (4, b""), (5, b""))
        self.socket.sendall(
            b"".join(struct.pack("!BBHH2x", 1, kind, 1, len(body)) + body for kind, body in records)
        )
        kind = 0
        while kind != 3:
            kind, size, padding = struct.unpack("!xB2xHBx", self.replies.read(8))
            self.replies.read(size + padding)

    def ask_diner(self, line: bytes) -> None:
        self.socket.sendall(line + b"\n")
        verb, number = line.split()
        for _ in range(4 if verb == b"upload" else 0):
            time.sleep(self.options.dawdle)
            self.socket.sendall(bytes(int(number) // 4))
        for _ in range(4 if verb in (b"download", b"file") else 0):
            time.sleep(self.options.dawdle)
            self.replies.read(int(number) // 4)
        while self.replies.readline() not in (b"ok\n", b""):
            pass

    def ask(self, request: bytes) -> None:
        protocol = self.options.protocol
        if protocol in ("http", "https"):
            self.ask_http(request)
        elif protocol == "fastcgi":
            self.ask_fastcgi(request)
        elif protocol == "postgres":
            self.socket.sendall(struct.pack("!cI", b"Q", 5 + len(request)) + request + b"\0")
            self.read_postgres()
        elif protocol == "mariadb":
            self.send_mariadb(0, b"\3" + request)
        elif protocol == "redis":
            self.socket.sendall(request + b"\r\n")
            self.replies.readline()
        else:
            self.ask_diner(request)

    def close(self) -> None:
        self.replies.close()
        self.socket.close()


def repeat(options: argparse.Namespace, kept: Connection | None, times: list[int]) -> None:
    for i in range(options.count):
        time.sleep(options.pause)
        start = time.monotonic_ns()
        connection = kept or Connection(options)
        connection.ask(options.requests[i % len(options.requests)].encode())
        times.append(time.monotonic_ns() - start)
        if not kept:
            connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    protocols = "diner greeted redis postgres mariadb http https fastcgi".split()
    parser.add_argument("protocol", choices=protocols)
    parser.add_argument("address", help="a port on 127.0.0.1, or a path")
    parser.add_argument("requests", nargs="*", metavar="REQUEST")
    parser.add_argument("--after", help="a file to wait for")
    parser.add_argument("--connections", type=int, default=1)
    parser.add_argument("--idle", type=int, default=0, help="more connections, which send nothing")
    parser.add_argument("--count", type=int, default=1)
    parser.add_argument("--pause", type=float, default=0.002, help="seconds before each request")
    parser.add_argument("--dawdle", type=float, default=0, help="seconds within a transfer")
    parser.add_argument("--linger", type=float, default=0, help="seconds before it closes")
    parser.add_argument("--reconnect", action="store_true", help="for each request")
    options = parser.parse_intermixed_args()

    idle = [Connection(options) for _ in range(options.idle)]
    kept = [None if options.reconnect else Connection(options) for _ in range(options.connections)]
    print("ready", flush=True)
    while options.after and not os.path.exists(options.after):
        time.sleep(0.01)
    times: list[int] = []
    threads = [threading.Thread(target=repeat, args=(options, one, times)) for one in kept]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    time.sleep(options.linger)
    times.sort()
    figures = {"count": len(times), "idle": len(idle)}
    for name, percent in (("p50_ns", 50), ("p99_ns", 99), ("longest_ns", 100)):
        figures[name] = times[(len(times) * percent + 99) // 100 - 1] if times else 0
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
