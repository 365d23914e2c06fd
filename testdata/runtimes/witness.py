"""usage: witness.py [asleep]

Sleeps in many kinds of place, and prints Python's own backtrace of each as a folded stack. With
"asleep" it only starts 100 threads that sleep for good.
"""

import asyncio
import os
import sys
import threading
import time
import traceback
from typing import Any, Callable, Dict, Iterator

SLEEP_LINE = 27


def pause(seconds: float = 0.003) -> int:
    frames: list[str] = []
    for frame, line in traceback.walk_stack(sys._getframe()):
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        line = line if frames else SLEEP_LINE
        frames.append(f"{name}:{os.path.basename(code.co_filename)}:{line}")
    os.write(1, ";".join(reversed(frames)).encode() + b"\n")

    time.sleep(seconds)
    return 0


class Order:
    def __init__(self) -> None:
        pause()

    @property
    def total(self) -> int:
        return (
            1
            + pause()
        )


def descend(depth: int, then: Callable[[], int]) -> int:
    return descend(depth - 1, then) if depth else then()


def produce() -> Iterator[int]:
    yield pause()
    yield pause()


async def handle() -> None:
    await asyncio.sleep(0)
    pause()


def generate(name: str, file: str, body: str = "") -> None:
    """The function is freed at once, so the next is likely to get the same addresses."""
    scope: Dict[str, Any] = {"pause": pause}
    exec(compile(f"def {name}():\n{body} pause(0.001)", file, "exec"), scope)
    scope.pop(name)()


def everywhere() -> None:
    pause()
    Order().total
    descend(40, pause)
    sorted([1], key=lambda _: pause())
    list(produce())
    asyncio.run(handle())
    for name in "caf\u00e9", "\u6ce8\u6587", "\U00020000_x":
        generate(name, name + ".py")
    generate("long", "long.py", " a = [1, len('')]\n\n\n" * 300)
    for number in range(100, 250):
        generate(f"made_{number}", "made.py")
        generate("same", f"file_{number}.py")
        generate("moved", "moved.py", "\n" * (number % 20))


def main() -> None:
    if len(sys.argv) > 1:
        for depth in range(100):
            threading.Thread(target=descend, args=(depth % 5, lambda: pause(600))).start()
        return
    threading.Event().wait(0.1)
    everywhere()
    thread = threading.Thread(target=descend, args=(2, pause))
    thread.start()
    thread.join()
    if not os.fork():
        generate("in_child", "child.py")
        os._exit(0)
    os.wait()


main()
