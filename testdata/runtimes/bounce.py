"""usage: bounce.py ROUND_TRIPS

Two processes, each 30 different frames deep, bounce a byte. Prints the nanoseconds of a round trip.
"""

import os
import sys
import time
from typing import Any, Dict


def bounce() -> None:
    count = int(sys.argv[1])
    there, back = os.pipe(), os.pipe()
    if not os.fork():
        for _ in range(count):
            os.write(back[1], os.read(there[0], 1))
        os._exit(0)
    start = time.monotonic_ns()
    for _ in range(count):
        os.write(there[1], b"x")
        os.read(back[0], 1)
    print((time.monotonic_ns() - start) / count)


scope: Dict[str, Any] = {"step_0": bounce}
for step in range(1, 29):
    exec(f"def step_{step}(): step_{step - 1}()", scope)
scope["step_28"]()
