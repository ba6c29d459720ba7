"""Follows docs/tutorial.md: applies its edits, runs its commands, and expects the output that it shows."""

import math
import os
import re
import shlex
from pathlib import Path

from tests.helpers import ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")


def apply(diff):
    head, *lines = diff.splitlines(keepends=True)
    file = Path(head.removeprefix("---").strip())
    old, new = ("".join(line[1:] for line in lines if line[0] in kept) for kept in (" -", " +"))
    text = file.read_text(encoding="utf-8")
    assert text.count(old) == 1, diff
    file.write_text(text.replace(old, new), encoding="utf-8")


def test_the_tutorial(cli, small_pictures):
    verdicts = []
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE):
        assert kind in ("diff", "console")
        if kind == "diff":
            apply(block)
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            program, *arguments = shlex.split(command)
            if program == "cd":
                os.chdir(*arguments)
                continue
            done = cli(*arguments)
            pattern = ".*".join(map(re.escape, re.split(r" ?\.\.\. ?", " ".join(shown.split()))))
            assert program == "lunco" and re.fullmatch(pattern, " ".join(done.out.split())), (command, done)
            assert done.status == ("\nFAIL:" in shown) and (not done.err or "its wire is cut" in done.err)
            verdicts += [done.status] * (arguments[0] == "verify")
    assert verdicts == [0, 0, 1, 1, 1] and Path("glow.png").is_file()


def test_its_temperatures_are_the_exact_solution():
    exact = {f"{293 + power / 1.5 * (1 - math.exp(-8 * 1.5 / 3)):.2f}" for power in (1500, 2000)}
    assert set(re.findall(r"worst (\S+)", PAGE)) == exact
