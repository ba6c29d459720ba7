import json
import os
import shutil
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import lunco
from lunco.fmi.archive import unpack
from lunco.native import SEAL, cached, library_suffix, load_library, seal
from tests.helpers import LANDER, program
from tests.processes import LUNCO, environment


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


def test_of_builds_that_race_each_gets_a_whole_entry():
    together = threading.Barrier(4, timeout=60)

    def build(folder):
        (folder / "first").write_text(folder.name)
        together.wait()
        (folder / "second").write_text(folder.name)

    def fetch(_):
        entry = cached("test", "race", build)
        return entry, (entry / "first").read_text(), (entry / "second").read_text()

    for _ in ("missing", "damaged"):
        with ThreadPoolExecutor(4) as pool:
            ((entry, first, second),) = set(pool.map(fetch, range(4)))
        assert first == second and not list(entry.parent.glob(".*"))
        (entry / "first").write_text("")


def test_an_entry_that_another_run_has_just_made_is_left_to_it(monkeypatch):
    def overtaken(entry):
        monkeypatch.undo()
        cached("test", "overtaken", lambda folder: (folder / "by").write_text("the other"))
        return False

    monkeypatch.setattr(seal, "intact", overtaken)
    entry = cached("test", "overtaken", lambda folder: (folder / "by").write_text("this"))
    assert (entry / "by").read_text() == "the other"


def test_runs_share_a_damaged_cache_in_a_folder_with_spaces_and_accents(stage, tmp_path):
    cache, file = tmp_path / "mon cache é", stage(program("Clock", "Clock.mo"))
    with lunco.open(file) as sim:
        sim.step()
    built = cached("test", "where", lambda folder: None).parents[1]
    for kind in ("native", "models", "fmus"):
        shutil.copytree(built / kind, cache / kind, ignore=shutil.ignore_patterns(".*-*"))
    damaged = [*cache.glob("fmus/*/binaries/*/Clock.*"), *cache.glob("models/*/about.json")]
    for each in damaged:
        os.truncate(each, each.stat().st_size // 2)
    command = [*LUNCO, "run", file, "--until", "0.5", "--record", "/Clock.outputs:y"]
    options = {"env": environment(LUNCO_CACHE=cache), "stdout": subprocess.PIPE, "text": True}
    for run in [subprocess.Popen(command, **options) for _ in range(2)]:
        assert float(run.communicate()[0].split(",")[-1]) == pytest.approx(0.5) and run.returncode == 0
    assert {each.suffix for each in damaged} == {".json", library_suffix()}


@pytest.mark.parametrize("damaged", [SEAL, "modelDescription.xml"])
def test_an_unpacked_archive_is_mended(damaged):
    with zipfile.ZipFile("a.fmu", "w") as archive:
        archive.writestr("modelDescription.xml", damaged)
    os.truncate(unpack(Path("a.fmu")) / damaged, 2)
    assert (unpack(Path("a.fmu")) / "modelDescription.xml").read_text() == damaged
    assert json.loads((unpack(Path("a.fmu")) / SEAL).read_text())


def test_an_entry_that_another_run_is_removing_is_not_taken_for_one_in_use(monkeypatch):
    def build(folder):
        (folder / "file").write_text("whole")

    def lock_once_it_is_gone(stream, **how):
        if how.get("waiting"):
            shutil.rmtree(entry)
            remover.close()
        return lock(stream, **how)

    entry, lock = cached("test", "going", build), seal._lock
    (entry / "file").write_text("")
    with (entry / SEAL).open("rb") as remover:
        assert lock(remover, alone=True)
        monkeypatch.setattr(seal, "_lock", lock_once_it_is_gone)
        assert cached("test", "going", build) == entry and (entry / "file").read_text() == "whole"
