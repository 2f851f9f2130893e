#!/usr/bin/env python3
"""Time the guard's hook beside `true`, on a fake agent. Linux only. See docs/measurements.md."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from fleet import Lab

RUNS = 300
COMMAND = "cd src && cargo test --workspace 2>&1 | tail -n 20 && rm -rf ../target/tmp"


def milliseconds(lab: Lab, hook: str) -> float:
    """One run of a hook, through the shell as a CLI runs it."""
    told = json.dumps({"tool_name": "Bash", "tool_input": {"command": COMMAND}}).encode()
    began = time.perf_counter()
    subprocess.run(["sh", "-c", hook], input=told, env=lab.env, capture_output=True, check=True)
    return (time.perf_counter() - began) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ay", type=Path)
    parser.add_argument("fake", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        lab = Lab(Path(root), args.ay.resolve(), args.fake.resolve())
        (lab.root / "project/src").mkdir(parents=True)
        agent = lab.run("sh", "-c", 'cd project && "$0" claude -d', lab.ay).decode().strip()
        try:
            settings = json.loads((lab.root / ".aye/agents" / agent / "run/settings.json").read_text())
            hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
            pairs = [(milliseconds(lab, hook), milliseconds(lab, "/bin/true")) for _ in range(RUNS)]
        finally:
            lab.run(lab.ay, "stop", agent)
    for name, times in zip(["hook", "true"], zip(*pairs, strict=True), strict=True):
        print(f"{name}: median {statistics.median(times):.2f} ms, p99 {statistics.quantiles(times, n=100)[-1]:.2f} ms")


if __name__ == "__main__":
    main()
