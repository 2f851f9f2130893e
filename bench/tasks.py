#!/usr/bin/env python3
"""Time the task commands beside `ay --version`. See docs/measurements.md."""

import argparse
import os
import tempfile
from pathlib import Path

from fleet import Lab


def measure(lab: Lab, label: str) -> None:
    version, *times = lab.medians(
        100,
        lambda _: [lab.ay, "--version"],
        lambda _: [lab.ay, "todo", "ls"],
        lambda _: [lab.ay, "todo", "ls", "--json"],
        lambda run: [lab.ay, "todo", "edit", "T1", "--summary", f"edit {run}"],
    )
    extra = (f"{name} +{time - version:.1f} ms" for name, time in zip(["ls", "ls --json", "edit"], times, strict=True))
    print(f"{label:32}--version {version:.1f} ms, {', '.join(extra)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ay", type=Path)
    parser.add_argument("fake", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        lab = Lab(Path(root), args.ay.resolve(), args.fake.resolve())
        os.chdir(root)
        lab.run("git", "init")
        for count in [100, 10_000]:
            items = (f"- [ ] Make part {number} of the parser handle its errors\n" for number in range(count))
            Path("TODO.md").write_text("".join(items))
            lab.run(lab.ay, "todo", "import", "TODO.md", "--tag", "parser")
            measure(lab, f"{count} tasks")
        journal = Path(".git/aye/todo.jsonl")
        journal.write_bytes(journal.read_bytes() * 20)
        lab.run(lab.ay, "todo", "cancel", "T2")
        measure(lab, "10000 tasks, 200,000 changes")


if __name__ == "__main__":
    main()
