"""Checks the round trips that route.py plans for three fixed maps, and prints their total length last."""

import json
import math
import random
import subprocess
import sys
from pathlib import Path

Point = tuple[int, int]

PLANNER = Path(__file__).with_name("route.py")
MAX_SECONDS = 20
# The seed, the number of stops, the number of towns that they lie around, and a town's width.
MAPS = {"country": (1, 200, 1, 10_000), "towns": (2, 300, 6, 2_500), "villages": (3, 400, 40, 600)}


def make_map(seed: int, count: int, towns: int, width: int) -> list[Point]:
    # Only random() is promised to give the same numbers in every version of Python.
    draw = random.Random(seed).random
    corners = [(draw() * 10_000, draw() * 10_000) for _ in range(towns)]
    places = (corners[stop % towns] for stop in range(count))
    return [(int(x + draw() * width), int(y + draw() * width)) for x, y in places]


def ask_planner(stops: list[Point]) -> list[int]:
    # In a process of its own, the planner cannot change how it is scored.
    command = [sys.executable, "-I", "-B", str(PLANNER)]
    answer = subprocess.check_output(command, input=json.dumps(stops), text=True, timeout=MAX_SECONDS)
    order = json.loads(answer)
    if not isinstance(order, list) or any(type(stop) is not int for stop in order):
        raise ValueError("the answer is not a list of stop numbers")
    if sorted(order) != list(range(len(stops))):
        raise ValueError("the trip does not visit every stop exactly once")
    return order


def measure(stops: list[Point]) -> int:
    order = ask_planner(stops)
    if order != ask_planner(stops):
        raise ValueError("two runs gave different trips")
    return sum(round(math.dist(stops[order[leg - 1]], stops[order[leg]])) for leg in range(len(order)))


def main() -> None:
    total = 0
    for name, shape in MAPS.items():
        try:
            length = measure(make_map(*shape))
        except (ValueError, subprocess.SubprocessError) as error:
            sys.exit(f"{name}: {error}")
        print(f"{name}: {length}")
        total += length
    print(f"total: {total}")


if __name__ == "__main__":
    main()
