"""Recordings in files: what they hold, and how they end."""

import csv
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import lunco
from lunco.simulation.recordings import recorder
from tests.helpers import prim, program, wire
from tests.processes import LUNCO, running
from tests.swarm.test_hooks import space
from tests.swarm.test_watches import ALL_MODES, MODES, THROWN

both = pytest.mark.parametrize("name", ["run.csv", "run.parquet"])
NAMES = ["=1+1", "+a", "-b", "@c", "\td", "\re", "'f", 'a,"b"\r\nc', "é", ""]
ODD = [5e-324, -0.0, 1.5e-5, 1e22, 1.7976931348623157e308]
CLOCK = program("C", "Clock.mo") + prim(
    "LunCoEvent", "E", wire("trigger", "/C.outputs:y"), 'string lunco:event:name = "=go"'
)


class Counter(lunco.Participant):
    """Its outputs are functions of the tick, and it has an event on each odd one."""

    name = "/N"
    layout = lunco.PortLayout(
        [
            lunco.PortSpec("third", lunco.Role.OUTPUT, "m"),
            lunco.PortSpec("odd", lunco.Role.OUTPUT),
            lunco.PortSpec("text", lunco.Role.OUTPUT, content="string"),
            lunco.PortSpec("blob", lunco.Role.OUTPUT, content="binary"),
            lunco.PortSpec("vector", lunco.Role.OUTPUT, "N", default=(*ODD, -np.inf)),
        ]
    )

    def __init__(self, each_tick=lambda tick: None):
        self.each_tick = each_tick

    def declare(self, ports):
        self.slot = ports.declare(self.name, self.layout)
        self.handles = [ports.texts.add(text.encode(), lasting=True) for text in NAMES]

    def alarms(self):
        return [lunco.Alarm(slot=self.slot + 1, name="=odd", prim="/N")]

    def advance(self):
        def run(frame):
            self.each_tick(frame.tick)
            tick = frame.tick + 1
            frame.slots[self.slot : self.slot + 4] = tick / 3, tick % 2, *[self.handles[frame.tick % len(NAMES)]] * 2

        return lunco.Routine(run, range(self.slot, self.slot + 4))


@pytest.fixture
def counting(simulate):
    return lambda *hook, **options: simulate("", participants=[lambda _: [Counter(*hook)]], **options)


def counts(recording, ticks):
    assert recording["/N.outputs:third"].tolist() == [tick / 3 for tick in range(ticks)]
    assert [event.tick for event in recording.events] == list(range(1, ticks, 2))


def record(sim, name, ticks):
    with sim.record_to(name):
        sim.step(ticks)


@contextmanager
def room(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@both
def test_a_file_opens_as_what_memory_keeps(counting, name, caplog):
    sim = counting()
    with sim.record() as kept:
        record(sim, name, 1031)
    for recording in (kept, lunco.read_recording(name)):
        counts(recording, 1032)
        assert recording.times.tolist() == [tick * sim.dt for tick in range(1032)]
        assert recording["/N.outputs:text"][1:11].tolist() == NAMES
        assert recording["/N.outputs:blob"][1:11].tolist() == [text.encode() for text in NAMES]
        assert recording["/N.outputs:vector"][-1].tobytes() == np.array([*ODD, -np.inf]).tobytes()
        assert (recording.units["/N.outputs:vector"], recording.status) == ("N", "complete")
        assert recording.events == sim.events and "stage.usda" in recording.manifest["inputs"]
        assert recording.plot("/N.outputs:third").axes[0].get_ylabel() == "m"
    assert not caplog.text
    assert {file.name for file in Path().glob("run*")} == {name + end for end in ("", ".json", ".events.csv")}


def test_no_cell_is_a_formula(counting):
    record(counting(), "run.csv", 10)
    for file, column in (("run.csv", "/N.outputs:text"), ("run.csv.events.csv", "name")):
        with Path(file).open(newline="") as stream:
            cells = [row[column] for row in csv.DictReader(stream)]
        assert len(cells) in (11, 5) and not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)


def test_parquet_has_units_and_bounded_groups_and_travels_alone(stage, cli):
    assert cli("run", stage(CLOCK), "--until", 1200, "-o", "a/run.parquet").status == 0
    file = pq.ParquetFile(shutil.copy("a/run.parquet", "."))
    assert [file.metadata.row_group(n).num_rows <= 65536 for n in range(file.num_row_groups)] == [True, True]
    assert file.schema_arrow.field("time").metadata == {b"unit": b"s"}
    assert file.read()["/C.outputs:y"].to_numpy() == pytest.approx(np.arange(72001) / 60)
    assert [(event.name, event.tick) for event in lunco.read_recording("a/run.parquet").events] == [("=go", 30)]
    with pytest.raises(lunco.InputError, match=r"no run\.parquet\.events\.csv"):
        _ = lunco.read_recording("run.parquet").events


def test_parquet_without_pyarrow(stage, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "lunco.tables.parquet_format", raising=False)
    done = cli("run", stage(""), "--until", 1, "-o", "run.parquet")
    assert done.status == 2 and "pip install pyarrow" in done.err


@both
def test_a_stuck_tick_holds_nothing_back_and_nothing_comes_twice(counting, name, runner, cli, monkeypatch):
    monkeypatch.setattr(recorder, "_PATIENCE", 0.002)
    batches = []

    def stick(tick):
        for _ in range(3000 * (tick == 100)):
            if Path(f"{name}.json").exists() and len((found := lunco.read_recording(name)).times) == 100:
                assert found.status == "unfinished" and "still writing" in cli("recover", name).err
                return counts(found, 100)
            time.sleep(0.01)
        assert tick != 100
        return None

    sim = counting(stick, runner=runner)
    with sim.observe([], lambda times, _: batches.append(round(times[-1] / sim.dt))):
        record(sim, name, 700)
    assert 100 in batches
    counts(lunco.read_recording(name), 701)


@pytest.mark.parametrize(
    ("name", "number", "code", "status"),
    [
        ("run.csv", signal.SIGKILL, -9, "unfinished"),
        ("run.parquet", signal.SIGKILL, -9, "unfinished"),
        ("run.parquet", signal.SIGTERM, 143, "interrupted"),
        ("run.csv", signal.SIGINT, 130, "interrupted"),
    ],
)
def test_signals(stage, cli, name, number, code, status):
    command = [*LUNCO, "run", stage(CLOCK), "--until", "1e5", "-o", name]
    with running(*command, stderr=subprocess.PIPE) as process:
        assert "=go" in process.stderr.readline()
        process.send_signal(number)
        assert process.wait() == code and "Traceback" not in process.stderr.read()
    found = lunco.read_recording(name)
    assert (found.status, len(found.events)) == (status, 1) and len(found.times) > 30
    assert ("recovered" in cli("recover", name).out) == (status == "unfinished")
    again = lunco.read_recording(name)
    assert (again.status, again.manifest["ticks"]) == (status, len(found.times))
    assert again["/C.outputs:y"] == pytest.approx(np.arange(len(found.times)) / 60)
    assert Path(name).exists() and not Path(f"{name}.journal").exists()


@both
def test_a_tear_at_any_byte_gives_no_wrong_value(counting, name, cli):
    sim = counting()
    Path("live").mkdir()
    with sim.record_to(f"live/{name}", ["/N.outputs:text", "/N.outputs:third"]):
        for _ in range(10):
            sim.step()
        shutil.copytree("live", ".", dirs_exist_ok=True)
    data = (file := Path(name if name.endswith("csv") else f"{name}.journal")).read_bytes()
    lengths = set()
    for size in range(len(data), len(data) * 6 // 10, -1 if name.endswith("csv") else -7):
        file.write_bytes(data[:size])
        found = lunco.read_recording(name)
        lengths.add(ticks := len(found.times))
        assert found["/N.outputs:third"].tolist() == [tick / 3 for tick in range(ticks)]
        assert found["/N.outputs:text"].tolist() == ["", *NAMES][:ticks]
    assert lengths >= {7, 8, 9, 10}
    file.write_bytes(data[: data.index(b"\r\nc") + 2])
    assert "recovered 8 ticks" in cli("recover", name).out
    assert len(lunco.read_recording(name).times) == 8


@both
def test_a_full_disk_keeps_the_ticks_that_fit(counting, name, caplog):
    sim = counting()
    with room(100_000), pytest.raises(lunco.RunError, match="File too large"):
        record(sim, name, 5000)
    found = lunco.read_recording(name)
    assert found.status == "write_failed" and "File too large" in caplog.text and "changed" not in caplog.text
    counts(found, ticks := found.manifest["ticks"])
    assert ticks > 800 and Path(name).exists() and not list(Path().glob(".lunco*"))


def test_a_journal_leaves_room_for_its_parquet_and_outlasts_a_failure(counting, cli, monkeypatch):
    sim, usage = counting(), shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=200_000))
    with pytest.raises(lunco.RunError, match="No space left"):
        record(sim, "run.parquet", 5000)
    assert 500 < len(pq.read_table("run.parquet")) < 200_000 / 88
    sim = counting()
    with room(4000), pytest.raises(lunco.RunError, match="lunco recover"):
        record(sim, "run.parquet", 3)
    assert cli("recover", "run.parquet").status == 0
    counts(lunco.read_recording("run.parquet"), 4)


@both
def test_a_fault_at_time_0_or_no_room_spares_an_earlier_recording(stage, cli, name):
    path = stage(program("M", "M.mo"), {"M.mo": "model M parameter Real k = 0.5; output Real y = 1/(k - time); end M;"})
    assert cli("run", path, "--until", 1, "-o", name).status == 1
    assert cli("run", path, "--until", 1, "-o", name, "--set", "/M.inputs:k=0").status == 1
    with lunco.open(path) as sim, room(100), pytest.raises(lunco.InputError, match="File too large"):
        record(sim, name, 1)
    found = lunco.read_recording(name)
    assert (found.status, len(found.times), found.events) == ("fault", 30, ())
    assert "not finite" in found.manifest["reason"] and not list(Path().glob(".lunco*"))


def test_a_named_pipe_gets_the_csv_alone(stage, cli):
    os.mkfifo("pipe.csv")
    got = []
    (reader := threading.Thread(target=lambda: got.append(Path("pipe.csv").read_text()), daemon=True)).start()
    assert cli("run", stage(""), "--until", 0, "-o", "pipe.csv").status == 0
    reader.join()
    assert got == ["time\n0.0\n"] and not Path("pipe.csv.json").exists()


def test_streamed_events_do_not_pile_up(counting, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_EVENTS", 100)
    sim = counting()
    with sim.record_to("run.csv", "/N.outputs:third"):
        tracemalloc.start()
        sim.step(10_000)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert held < 5000 * 40  # an event takes over 100 bytes
    counts(lunco.read_recording("run.csv"), 10_001)
    with pytest.raises(lunco.InputError, match="read_recording"):
        _ = sim.events


def test_events_of_gpu_bodies_follow_their_count_ports(simulate):
    sim = simulate(space(THROWN, ALL_MODES, g=20, delay=2))
    with sim.record_to("run.csv", ["/onEnter", "/whileTrue"]):
        for _ in range(12):
            sim.step(5)
    found = [(each.tick, each.name, each.prim, each.other) for each in lunco.read_recording("run.csv").events]
    assert found == sorted((tick, m, "/Grains[0]", f"/{m}") for m in ("onEnter", "whileTrue") for tick in MODES[m])


def test_a_saved_input_does_not_stop_a_recording_in_memory(counting):
    sim = counting()
    Path("stage.usda").write_text("#usda 1.0\n")
    with sim.record() as kept:
        sim.step(3)
    counts(kept, 4)


@pytest.fixture
def stored():
    shutil.copytree(Path(__file__).with_name("version1"), ".", dirs_exist_ok=True)
    return Path("run.csv")


def is_version_1(found):
    assert found["/C.outputs:y"].tolist() == found.times.tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert found.events == (lunco.Event(2, 0.5, "=go", "/E", "", "info"),) and found.manifest["dt"] == 0.25


@pytest.mark.parametrize("name", ["run.csv", "run.parquet", "killed.parquet"])
def test_version_1(stored, name):
    is_version_1(lunco.read_recording(name))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_saved_again_by_a_spreadsheet(stored, encoding, caplog):
    for file in (stored, Path("run.csv.events.csv")):
        file.write_bytes((file.read_text().replace(".0\n", "\n").replace("\n", ",\r\n") + ",,\r\n").encode(encoding))
    is_version_1(lunco.read_recording(stored))
    assert "has changed since it was recorded" in caplog.text


@pytest.mark.parametrize(
    ("end", "old", "new", "said"),
    [
        ("", ",", ";", "';' between its cells"),
        ("", "0.75,0.75", "0.75,#REF!", 'run.csv:5: /C.outputs:y is "#REF!"'),
        ("", "0.75,0.75", "0.75", "run.csv:5: has 1 cell"),
        ("", "/C.", "/D.", "0 columns named /C.outputs:y"),
        (".json", '  "format": 1', '  "format": 2', "format 2"),
        (".json", '"ports"', '"p"', "not the manifest"),
    ],
)
def test_what_cannot_be_read_says_why(stored, end, old, new, said):
    (file := Path(f"run.csv{end}")).write_text(file.read_text().replace(old, new))
    with pytest.raises(lunco.InputError, match=said):
        lunco.read_recording(stored)


def test_columns_are_found_by_name(stored):
    stored.write_text("note,/C.outputs:y,time\nfine,7,0\n \n,8,0.25\n")
    found = lunco.read_recording(stored)
    assert (found.times.tolist(), found["/C.outputs:y"].tolist()) == ([0, 0.25], [7, 8])


def test_the_working_folder_may_change(counting, monkeypatch):
    sim = counting()
    Path("below").mkdir()
    with sim.record_to("run.parquet"):
        monkeypatch.chdir("below")
        sim.step(3)
    counts(lunco.read_recording("../run.parquet"), 4)


def test_a_csv_alone(caplog):
    Path("out.csv").write_text("time,/A.outputs:v[0],/A.outputs:v[1],/A.outputs:w\n0,1,2,3\n1,4,5,6.2")
    found = lunco.read_recording("out.csv")
    assert (found["/A.outputs:v"].tolist(), found["/A.outputs:w"].tolist(), found.status) == ([[1, 2]], [3], "unknown")
    assert "left out" in caplog.text and json.dumps(found.manifest)
