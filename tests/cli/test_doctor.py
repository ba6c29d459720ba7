"""`lunco doctor` on a whole machine, and on ones with a part broken."""

import re
from pathlib import Path

import pytest

from lunco.cli import doctor
from lunco.cli.trials import TRIALS


@pytest.fixture
def examine(cli, monkeypatch, tmp_path):
    """Runs the named trials, with no display and no OpenModelica. Gives the status, each one's word, and the text."""
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("XDG_RUNTIME_DIR", "OPENMODELICAHOME"):
        monkeypatch.setenv(name, str(tmp_path))

    def run(*names, **environment):
        monkeypatch.setattr(doctor, "TRIALS", {name: TRIALS[name] for name in names})
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        done = cli("doctor")
        assert "Traceback" not in done.out + done.err
        words = {name: re.search(rf"^(\w+) +{name} ", done.out, re.MULTILINE)[1] for name in names}
        return done.status, words, done.out

    return run


def script(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return str(Path(name).resolve())


def test_what_is_optional_may_be_absent(examine):
    status, words, text = examine(*TRIALS)
    assert words == dict.fromkeys(TRIALS, "ok") | {"display": "warning", "OpenModelica": "warning"}
    assert status == 0 and "--web" in text and "OPENMODELICAHOME" in text and text.endswith("lunco can run.\n")


def test_a_compiler_that_builds_nothing_and_a_cache_that_is_a_file(examine):
    compiler = script("cc", "exit 0")
    status, words, text = examine("cache", "C compiler", CC=compiler, LUNCO_CACHE=compiler)
    assert status == 1 and set(words.values()) == {"FAILED"} and "LUNCO_CACHE" in text and "ziglang" in text


def test_no_adapter(examine):
    status, words, text = examine("GPU adapter", VK_ICD_FILENAMES="none.json", VK_DRIVER_FILES="none.json")
    assert (status, words) == (3, {"GPU adapter": "FAILED"}) and "mesa-vulkan-drivers" in text


def test_an_omc_that_does_not_work(examine):
    script("bin/omc", "echo libomc is missing; exit 127")
    status, words, text = examine("OpenModelica")
    assert (status, words) == (0, {"OpenModelica": "warning"}) and "libomc is missing" in text


def test_packages_that_die_or_raise(examine, monkeypatch, tmp_path):
    Path("av.py").write_text("import os; os.kill(os.getpid(), 9)")
    Path("pxr.py").write_text("raise OSError('libtbb is too old')")
    monkeypatch.syspath_prepend(tmp_path)
    status, words, text = examine("packages", "video")
    assert (status, words) == (1, {"packages": "FAILED", "video": "warning"})
    assert "libtbb is too old" in text and "crashed with status -9" in text and "pip install --upgrade av" in text


def test_a_package_that_hangs(examine, monkeypatch, tmp_path):
    Path("av.py").write_text("import time; time.sleep(600)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(doctor, "_PATIENCE", 0.2)
    assert "no answer in 0.2 s" in examine("video")[2]
