"""The built wheel is whole, and the lander verifies from it. This is the suite's one full run of the sound lander."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.helpers import ROOT

LIBRARY = ("stages", "wgsl", "fmus")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tracked():
    if (ROOT / ".git").exists():
        return run("git", "ls-files", "-z", "lunco", *LIBRARY, cwd=ROOT).split("\0")[:-1]
    files = (file for top in ("lunco", *LIBRARY) for file in (ROOT / top).rglob("*") if file.is_file())
    return [file.relative_to(ROOT).as_posix() for file in files if file.suffix != ".pyc"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder in which the wheel is installed. Its dependencies are those of the tests, so nothing is downloaded."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    options = "--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check"
    run(sys.executable, "-m", "pip", "install", *options, "--target", folder / "site", wheel)
    return folder / "site"


def test_the_wheel_holds_every_file_of_the_package_and_the_library(installed):
    copies = {name: installed / ("" if name.startswith("lunco/") else "lunco/library") / name for name in tracked()}
    assert {"lunco/graph/kernel.c", "stages/lander.usda"} <= copies.keys()
    assert [name for name, copy in copies.items() if not copy.is_file()] == []


def test_the_installed_lander_passes_and_leaves_pictures_of_the_landing(installed):
    environment = os.environ | {"PYTHONPATH": str(installed)}
    library = run(sys.executable, "-c", "from lunco.text import SHIPPED; print(SHIPPED)", env=environment)
    assert Path(library.strip()).samefile(installed / "lunco/library")
    text = run(installed / "bin/lunco", "verify", "lander", "-o", "out", env=environment)
    checks = json.loads(Path("out/verdicts.json").read_text())["checks"]
    assert {check["status"] for check in checks} == {"PASS"} and "UNVERIFIED" not in text
    start, peak, end = (np.asarray(Image.open(f"out/{name}.png"), float).T for name in ("start", "peak", "end"))

    def red(r, g, b):
        return ((r > 150) & (r > 2.2 * g)).sum()

    def warm(r, g, b):
        """In the lower part, which shows the ground and the flames."""
        return ((r > 90) & (r > 1.15 * g) & (g > 1.15 * b))[:, 450:].sum()

    assert red(*start) == 0 and red(*peak) > 2000 and red(*end) > 2000
    assert warm(*peak) > 10 * warm(*end) > 0
