"""usage: kitchen.py TROUBLE

A restaurant with one planted trouble: see TROUBLES. It prints a line once that has begun.
"""

import asyncio
import concurrent.futures
import ctypes
import gc
import queue
import re
import sys
import threading
import time
from typing import Callable, Dict, List

oven = threading.Lock()


def start(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def begin() -> None:
    print("open", flush=True)


def bake() -> None:
    time.sleep(0.03)  # line: bake


def write() -> None:
    """It has the name of a wrapper in the C library, and is the user's own all the same."""
    for _ in range(8):
        with oven:  # line: oven
            bake()
        time.sleep(0.001)


def lock() -> None:
    cooks = [threading.Thread(target=write) for _ in range(3)]
    for cook in cooks:
        cook.start()
    for cook in cooks:
        cook.join()


def pool() -> None:
    with concurrent.futures.ThreadPoolExecutor(4) as cooks:
        list(cooks.map(time.sleep, [0.01] * 4))
        begin()
        while True:
            cooks.submit(bake).result()  # line: result


def full_queue() -> None:
    orders: "queue.Queue[int]" = queue.Queue(1)

    def cook() -> None:
        while orders.get():
            bake()

    start(cook)
    begin()
    while True:
        orders.put(1)  # line: put


def greet() -> None:
    while True:
        time.sleep(0.001)  # line: greet


def knead() -> None:
    begin()
    while True:
        sum(range(1000))


def parse_menu() -> None:
    begin()
    time.sleep(0.02)
    re.match(r"(a+)+$", "a" * 64 + "b")  # line: menu


def ask_supplier() -> None:
    begin()
    time.sleep(0.02)
    ctypes.PyDLL(None).sleep(600)  # line: supplier


def gil(holder: Callable[[], None]) -> None:
    start(holder)
    greet()


async def take_orders() -> None:
    start(greet_now_and_then)
    begin()
    while True:
        bake()
        await asyncio.sleep(0.02)


def greet_now_and_then() -> None:
    while True:
        time.sleep(0.3)


def stack_plates() -> None:
    """Each plate is in a cycle, so only the collector frees it, and it looks at all that are kept."""
    kept = [[number] for number in range(400_000)]
    begin()
    while kept:
        plate: List[object] = []
        plate.append(plate)
        gc.collect()  # line: plates


TROUBLES: Dict[str, Callable[[], None]] = {
    "lock": lock,
    "pool": pool,
    "queue": full_queue,
    "gil": lambda: gil(knead),
    "gil-kept": lambda: gil(parse_menu),
    "gil-asleep": lambda: gil(ask_supplier),
    "loop": lambda: asyncio.run(take_orders()),
    "garbage": stack_plates,
}

TROUBLES[sys.argv[1]]()
