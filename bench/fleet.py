#!/usr/bin/env python3
"""Time the fleet commands beside tmux's, on fake agents. Linux only. See docs/measurements.md."""

import argparse
import contextlib
import itertools
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

Command = Callable[[int], list[str]]

FLOOD = "yes 'the quick brown fox jumps over the lazy dog and runs off into the woods' | head -c {}000000"
# As many frames as 30 a second come to in eight hours.
REDRAW = r"""seq 864000 | awk '{ printf "\033[H\033[Jheader\nframe %d\nfooter", $1 }'"""


class Lab:
    """A scratch home in which `claude` is the fake agent."""

    def __init__(self, root: Path, ay: Path, fake: Path) -> None:
        self.root, self.ay, self.started = root, str(ay), 0
        self.tmux = ["tmux", "-S", str(root / "tmux"), "-f", os.devnull]
        self.env = {"HOME": str(root), "PATH": f"{root}:{os.environ['PATH']}", "FAKE_LOG": os.devnull}
        self.env |= {"TERM": "xterm-256color", "LANG": "C.UTF-8", "AYE_NOTIFY_DESKTOP": "off"}
        (root / "claude").symlink_to(fake)

    def run(self, *argv: str, **env: str) -> bytes:
        return subprocess.run(
            argv, env=self.env | env, cwd=self.root, stdin=subprocess.DEVNULL, capture_output=True, check=True
        ).stdout

    def grow_to(self, count: int) -> None:
        names = [f"agent-{number}" for number in range(self.started, count)]
        for name in names:
            self.run(self.ay, "claude", "-d", "--name", name, "fix the tests")
            self.run(*self.tmux, "new-session", "-d", "-s", name, "claude")
        self.run(self.ay, "wait", *names)
        self.started = count

    def after_output(self, name: str, command: str) -> None:
        """Start an agent that prints all this before it draws its input box."""
        self.run(self.ay, "claude", "-d", "--name", name, FAKE_START=command)
        self.run(self.ay, "wait", name)

    def footprint(self, name: str) -> tuple[float, float]:
        """The holder's resident memory and the agent's files, in MiB."""
        agent = json.loads(self.run(self.ay, "status", name, "--json"))
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{agent['holder_pid']}/status").read_text())
        files = (self.root / ".aye/agents" / agent["id"]).iterdir()
        return int(peak) / 1024, sum(file.stat().st_size for file in files) / 2**20

    def medians(self, runs: int, *commands: Command) -> list[float]:
        """Milliseconds for each command, run in turn so that all see the same load."""
        times: list[list[float]] = [[] for _ in commands]
        quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
        for run, (command, samples) in itertools.product(range(runs), zip(commands, times, strict=True)):
            argv, began = command(run), time.perf_counter()
            _, status = os.waitpid(os.posix_spawnp(argv[0], argv, self.env, file_actions=quiet), 0)
            samples.append((time.perf_counter() - began) * 1000)
            if status != 0:
                raise ChildProcessError(f"{argv} failed")
        return [statistics.median(samples) for samples in times]


@contextlib.contextmanager
def lab_of(ay: Path, fake: Path) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="fleet-") as root, contextlib.ExitStack() as stack:
        lab = Lab(Path(root), ay.resolve(), fake.resolve())
        stack.callback(lab.run, lab.ay, "stop", "--all")
        stack.callback(subprocess.run, [*lab.tmux, "kill-server"], check=False, capture_output=True)
        yield lab


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ay", type=Path)
    parser.add_argument("fake", type=Path, help="the fake-agent program")
    parser.add_argument("--runs", type=int, default=200, metavar="N", help="timed runs of each command (200)")
    args = parser.parse_args()

    def report(what: str, ours: float, other: str, theirs: float) -> None:
        print(f"{what:24}{ours:6.2f} ms   {other:24}{theirs:6.2f} ms   ratio {ours / theirs:.2f}", flush=True)

    with lab_of(args.ay, args.fake) as lab:
        lists: list[Command] = [lambda _: [lab.ay, "ls"], lambda _: [*lab.tmux, "list-sessions"]]
        lab.grow_to(50)
        of_fifty, theirs = lab.medians(args.runs, *lists)
        report("ay ls, 50", of_fifty, "tmux list-sessions", theirs)
        ours, theirs = lab.medians(
            args.runs,
            lambda run: [lab.ay, "send", f"agent-{run % 50}", "hello"],
            lambda run: [*lab.tmux, "send-keys", "-t", f"=agent-{run % 50}:", "hello", "Enter"],
        )
        report("ay send, 50", ours, "tmux send-keys", theirs)
        lab.grow_to(500)
        ours, theirs = lab.medians(args.runs, *lists)
        report("ay ls, 500", ours, "tmux list-sessions", theirs)
        report("ay ls, 500", ours, "ay ls, 50", of_fifty)

    with lab_of(args.ay, args.fake) as lab:
        outputs = {"small": FLOOD.format(1), "large": FLOOD.format(100), "redrawn": REDRAW}
        for name, command in outputs.items():
            lab.after_output(name, command)
        large, small = lab.medians(args.runs, lambda _: [lab.ay, "tail", "large"], lambda _: [lab.ay, "tail", "small"])
        report("ay tail, 100 MB", large, "ay tail, 1 MB", small)
        for name in outputs:
            print("{:24}peak memory {:.1f} MiB, files {:.2f} MiB".format(name, *lab.footprint(name)))


if __name__ == "__main__":
    main()
