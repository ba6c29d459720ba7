import shutil

import pytest

import lunco
from lunco.native import cached, load_library
from tests.helpers import LANDER, program


def test_an_entry_is_built_once_and_again_if_damaged():
    builds = []

    def build(folder):
        builds.append(folder)
        (folder / "file").write_text("whole")

    entry = cached("test", "damage", build)
    assert cached("test", "damage", build) == entry and len(builds) == 1
    (entry / "file").write_text("wh")
    assert (cached("test", "damage", build) / "file").read_text() == "whole"


def test_with_no_compiler_python_runs_the_tape_on_fmus_from_a_moved_cache(stage, tmp_path, monkeypatch):
    with lunco.open(LANDER) as sim:
        sim.run(4.5)
        expected = sim.read_ports()
    built = cached("test", "where", lambda folder: None).parents[1]
    for kind in ("models", "fmus"):
        shutil.copytree(built / kind, tmp_path / "moved" / kind, ignore=shutil.ignore_patterns(".building-*"))
    monkeypatch.setenv("LUNCO_CACHE", str(tmp_path / "moved"))
    monkeypatch.setenv("CC", "no-such-compiler")
    load_library.cache_clear()
    with lunco.open(LANDER) as sim:
        sim.run(4.5)
        assert sim.read_ports() == expected
    new = stage(program("M", "M.mo"), {"M.mo": "model M Real never_built = 41.5 * time; end M;"})
    with pytest.raises(lunco.InputError, match="CC names no-such-compiler"), lunco.open(new) as sim:
        sim.step()
