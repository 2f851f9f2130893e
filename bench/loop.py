#!/usr/bin/env python3
"""Time a loop's own work between rounds, and watch its memory, on a fake agent. See docs/measurements.md."""

import argparse
import json
import re
import statistics
import tempfile
import time
from pathlib import Path

from fleet import Lab


def gaps(lab: Lab, folder: str, task: str) -> list[float]:
    """Milliseconds from each reported end of a turn until the agent has the next prompt."""
    log = lab.root / f"{folder}.jsonl"
    lab.run(lab.ay, "loop", task, "-l", "200", "-d", "0", "--cwd", folder, FAKE_LOG=str(log), FAKE_REPORTS="1")
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    ends, prompts = ([entry["at"] for entry in entries if entry["event"] == name] for name in ["ended", "prompt"])
    return [(prompt - end) * 1000 for end, prompt in zip(ends, prompts[1:], strict=False)]


def memory(lab: Lab, rounds: int) -> None:
    lab.run(lab.ay, "loop", "go", "-l", str(rounds + 500), "-d", "0", "--cwd", "plain", "--detach", "--name", "long", FAKE_REPORTS="1")
    try:
        for mark in [rounds // 10, rounds // 2, rounds]:
            while (agent := json.loads(lab.run(lab.ay, "status", "long", "--json")))["round"] is None or agent["round"] < mark:
                time.sleep(0.5)
            (size,) = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{agent['holder_pid']}/status").read_text())
            print(f"after {mark} rounds: {int(size) / 1024:.1f} MiB")
    finally:
        lab.run(lab.ay, "stop", "long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ay", type=Path)
    parser.add_argument("fake", type=Path)
    parser.add_argument("--rounds", type=int, default=10_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        lab = Lab(Path(root), args.ay.resolve(), args.fake.resolve())
        (lab.root / "plain").mkdir()
        lab.run("git", "init", "repository")
        for folder in ["plain", "repository"]:
            times = gaps(lab, folder, "@run{date > file}")
            print(f"{folder}: median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms")
        memory(lab, args.rounds)


if __name__ == "__main__":
    main()
