#!/usr/bin/env python3
"""Time a channel on loopback, by both paths. Linux only. See docs/measurements.md."""

import argparse
import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO


class Member:
    """A project of its own."""

    def __init__(self, folder: Path, ay: Path, is_direct: bool) -> None:
        folder.mkdir()
        self.folder, self.ay = folder, str(ay)
        self.env = {"HOME": str(folder), "PATH": os.environ["PATH"], "AYE_DIRECT": str(is_direct)}

    def run(self, *args: str, stdin: str = "") -> str:
        argv = [self.ay, "ch", *args]
        done = subprocess.run(argv, env=self.env, cwd=self.folder, input=stdin, text=True, capture_output=True, check=True)
        return done.stdout.strip()

    @contextlib.contextmanager
    def running(self, *args: str) -> Iterator[IO[str]]:
        with subprocess.Popen(
            [self.ay, *args], env=self.env, cwd=self.folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as child:
            assert child.stdout
            try:
                yield child.stdout
            finally:
                child.kill()


def skip_to(lines: IO[str], text: str) -> str:
    return next(line for line in lines if text in line)


def loopback_bytes() -> int:
    line = next(line for line in Path("/proc/net/dev").read_text().splitlines() if "lo:" in line)
    return int(line.partition(":")[2].split()[0])


def return_cost(sender: Member, away: Member, linked: str, count: int) -> int:
    """The bytes on the interface when a peer comes back and has missed `count` messages."""
    for number in range(count):
        sender.run("send", "t", f"New message {number} says that the build is green again.")
    before = loopback_bytes()
    with away.running("ch", "sync", "t") as shown:
        skip_to(shown, f"New message {count - 1}" if count else linked)
        time.sleep(1)
        return loopback_bytes() - before


def delays(sender: Member, shown: IO[str]) -> str:
    times = []
    for number in range(100):
        began = time.perf_counter()
        with sender.running("ch", "send", "t", f"ping {number}") as said:
            skip_to(shown, f"ping {number}")
            times.append((time.perf_counter() - began) * 1000)
            said.read()
        time.sleep(0.03)
    return f"median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms"


def measure(root: Path, ay: Path, is_direct: bool, count: int) -> None:
    a, b = Member(root / "a", ay, is_direct), Member(root / "b", ay, is_direct)
    linked = "1 direct" if is_direct else "1 relayed"
    with a.running("serve", "--signal-only", "--port=0") as host:
        b.run("join", a.run("mk", "t", "--sighost", skip_to(host, "http://").strip()), "--as=t")
        a.run("pipe", "t", stdin="".join(f"Message {n} says that the build is green again.\n" for n in range(count)))
        with a.running("ch", "sync", "t", "--quiet") as first:
            skip_to(first, "connected")
            began = time.perf_counter()
            with b.running("ch", "sync", "t") as second:
                skip_to(second, f"Message {count - 1} ")
                print(f"  {count:,} messages catch up in {time.perf_counter() - began:.2f} s")
            assert len(b.run("read", "t").splitlines()) == count
            idle, ten = (statistics.median(return_cost(a, b, linked, missed) for _ in range(5)) for missed in [0, 10])
            print(f"  ten more cost {ten - idle:,} bytes on the interface, beside {idle:,} for connecting")
            with b.running("ch", "sync", "t") as second:
                skip_to(second, linked)
                print(f"  from the start of `ay ch send` to the other's display: {delays(a, second)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ay", type=Path)
    parser.add_argument("--messages", type=int, default=100_000)
    args = parser.parse_args()
    for is_direct in [True, False]:
        print("direct" if is_direct else "relayed", flush=True)
        with tempfile.TemporaryDirectory() as root:
            measure(Path(root), args.ay.resolve(), is_direct, args.messages)


if __name__ == "__main__":
    main()
