"""Threads that sleep and contend for the interpreter, for a given number of rounds."""

import sys
import threading
import time


def inner() -> None:
    time.sleep(0.002)


def outer(rounds: int) -> None:
    for _ in range(rounds):
        inner()
        sorted(str(number) for number in range(2000))


threads = [threading.Thread(target=outer, args=(int(sys.argv[1]),)) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
