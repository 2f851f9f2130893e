"""Reads a list of [x, y] stops as JSON, and prints the order in which to visit them."""

import json
import math
import sys

Point = tuple[int, int]


def plan(stops: list[Point]) -> list[int]:
    """Always drives to the nearest stop that is left."""
    order = [0]
    left = list(range(1, len(stops)))
    while left:
        here = stops[order[-1]]
        nearest = min(left, key=lambda stop: math.dist(here, stops[stop]))
        left.remove(nearest)
        order.append(nearest)
    return order


if __name__ == "__main__":
    print(json.dumps(plan([(x, y) for x, y in json.load(sys.stdin)])))
