"""Stimulus from a table."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import lunco
from lunco.simulation import assemble
from lunco.simulation.provenance.manifest import manifest
from lunco.tables import measured
from lunco.tables.measured import Measured
from lunco.verify.convergence import halved
from tests.helpers import LANDER, body, gravity, prim, program, trace, warnings_of, wire
from tests.test_docs import blocks

FILES = {
    "Rig.mo": """model Rig parameter Real k = 1; input Real thrust(unit = "N", min = -1e4) = 0;
                 input Real T(unit = "K") = 0;
                 input Integer gear = 0; input Boolean on = false; input Real v[2] = {0, 0}; input Real u = 0;
                 output Real y; equation y = k*thrust; end Rig;"""
}
RIG, THRUST = program("Rig", "Rig.mo"), "/Rig.inputs:thrust"


@pytest.fixture
def played(simulate):
    def run(table, prims=RIG, **options):
        Path("in.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
        return simulate(prims, FILES, inputs="in.csv", dt=0.25, **options)

    return run


def test_reals_are_linear_integers_are_held_and_the_ends_hold(played, runner):
    sim = played("time,thrust,gear,on,v[1],v[0]\n0.25,10,1,false,1,2\n0.5,,,,,\n\n1.25,30,3,TRUE,5,2\n", runner=runner)
    _, thrust, gear, on, *v = trace(sim, [f"/Rig.inputs:{name}" for name in ("thrust", "gear", "on", "v")], 1.5)
    assert thrust.tolist() == [10, 10, 15, 20, 25, 30, 30]
    assert (gear.tolist(), on.tolist()) == ([1] * 5 + [3] * 2, [0] * 5 + [1] * 2)
    assert np.array(v).tolist() == [[2] * 7, [1, 1, 2, 3, 4, 5, 5]]
    assert (sim.duration, warnings_of(sim)) == (1.25, "")


@pytest.mark.parametrize(
    "table",
    [
        "time,thrust,T\n0,0,293.15\n1,3000,293.15",
        'Log 7\nTime;12:30\n\nTime [ms];Rig.thrust [kN];T (°C);#note;\n0;0;20,0;"a;b";\n;;;\n1000;3,000;20;x;\n'.encode(
            "cp1252"
        ),
        "thrust\tt\tT\r\nkN\t[s]\tdegF\r\n0\t0\t68\r\n# off\r\n3\t1\t68\r\n".encode("utf-16"),
        '\ufeff# time, /Rig.inputs:thrust, T\n0, 0, 293.15\n1, "3,000.0", 2.9315E2\n',
    ],
)
def test_spellings(played, table):
    (sim := played(table)).run(0.5)
    assert [sim.read(THRUST), sim.read("/Rig.inputs:T")] == pytest.approx([1500, 293.15])


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("time;thrust\n0;1\n1;1,234", "3: column 2 (thrust): 1,234 is ambiguous: it may be 1.234 or 1234"),
        ("time;thrust\n0,5;1.234", "2: column 2 (thrust): 1.234 is ambiguous"),
        ('time,thrust\n0,"1,234"', "1,234 is ambiguous"),
        ("time;thrust\n0,5;1.5", "1.5 has a decimal point, but 0,5 has a decimal comma"),
        ("time,thrust\n0,1,5", "2: has 3 cells, and the header has 2"),
        ("time,thrust\n01/02/2024,1", "2: column 1 (time): '01/02/2024' is a date"),
        ("time,thrust\n1700000000,1", "the time of a clock"),
        ("time,thrust\n0,1\n\n0,2", "4: column 1 (time): 0 repeats the time of line 2"),
        ("time,thrust\n1,1\n0,2", "0 is less than 1, the time of line 2"),
        ("time,thrust\n0,1\n,2", "3: column 1 (time): is empty"),
        ("time,thrust\n0,NaN", "2: column 2 (thrust): 'NaN' is not a finite number"),
        ("time,thrust\n0,1e999", "not a finite number"),
        ("time,thrust\n0,", "has no value"),
        ("time,,thrust\n0,1,2", "2: column 2: has a value, but no heading"),
        ('time,thrust,#a\n0,1,"x\n1,2,y\n', "2: is not CSV"),
        ("time,trust\n0,1", "1: column 2 (trust): names no port\n    Nearest valid names: thrust"),
        ("time,visible\n0,1", "may be any of /A.inputs:visible, /B.inputs:visible"),
        ("time,thrust,Rig.thrust\n0,1,1", "as column 2 (thrust) does"),
        ("time,thrust,thrust\n0,1,1", "shares its heading"),
        ("time,v[1],v[2]\n0,1,1", "the columns [0] to [1]"),
        ("time,k\n0,1", "is a parameter"),
        ("time,y\n0,1", "no column for an input"),
        ("time,gear\n0,1\n1,1.5\n2,2", "3: column 2 (gear): /Rig.inputs:gear is an integer"),
        ("time,thrust [kN]\n0,1\n1,-11", "3: column 2 (thrust): /Rig.inputs:thrust cannot be -11000"),
        ("time,thrust [kg]\n0,1", "their dimensions differ"),
        ("time,u [kN]\n0,1", "declares no unit"),
        ("time,thrust [kN]\ns,N\n0,1", "2: column 2 (thrust): is in N here, and in kN"),
        ("time [m],thrust\n0,1", "no unit of time"),
        ("when,thrust\n0,1", "no header"),
    ],
)
def test_what_is_in_doubt_is_refused(played, table, said):
    with pytest.raises(lunco.InputError) as caught:
        played(table, RIG + prim("Xform", "A") + prim("Xform", "B"))
    assert said in str(caught.value) and "in.csv" in str(caught.value)


def test_it_outranks_a_wire_and_samples_and_a_value_outranks_it(played):
    own = program("Rig", "Rig.mo", wire("thrust", "/C.outputs:y"), "double inputs:u.timeSamples = {0: 1, 9: 2}")
    sim = played("time,thrust,u,gear\n0,7,8,9", own + program("C", "Clock.mo"), values={"/Rig.inputs:gear": 2})
    sim.run(1)
    assert [sim.read(f"/Rig.inputs:{name}") for name in ("thrust", "u", "gear")] == [7, 8, 2]
    assert all(each in warnings_of(sim) for each in ("replaces the wire", "replaces the time samples", "is outranked"))
    sim.release("/Rig.inputs:gear")
    assert (sim.read("/Rig.inputs:gear"), sim.connections) == (9, ())


def test_a_relay_has_the_unit_of_what_it_feeds_and_a_spawn_changes_nothing(played):
    desk = prim("Scope", "Desk", "double inputs:lever = 0")
    sim = played(
        "time,lever [kN],u\n0,0,0\n1,2,4", desk + program("Rig", "Rig.mo", wire("thrust", "/Desk.inputs:lever"))
    )
    sim.spawn("/Second", "/Rig")
    sim.run(0.5)
    assert [sim.read(each) for each in (THRUST, "/Rig.inputs:u", "/Second.inputs:u")] == [1000, 2, 0]


def test_a_force_on_a_body(played):
    ball = gravity(0) + body("Sphere", "Ball", "float physics:mass = 4")
    (sim := played("time,force_x [kN]\n0,0.008", ball)).run(1)
    assert sim.read("/Ball.outputs:velocity_x") == pytest.approx(2)


def test_a_recording_plays_back_to_the_bit(stage, cli):
    ramp = program("Rig", "Rig.mo", wire("thrust", "/C.outputs:y"), "double lunco:factor:thrust = 0.7")
    assert cli("run", stage(ramp + program("C", "Clock.mo"), FILES), "--until", 1, "-o", "first.csv").status == 0
    again = cli("run", stage(RIG + program("C", "Clock.mo"), FILES), "--inputs", "first.csv", "-o", "again.csv")
    assert again.status == 0 and "outputs are not played" in again.err
    first, second = (lunco.read_recording(name)["/Rig.outputs:y"] for name in ("first.csv", "again.csv"))
    assert first.tolist() == second.tolist() and first[-1] == pytest.approx(0.7)


def test_it_goes_wherever_the_stage_goes(stage, cli):
    name = stage(RIG, {**FILES, "logs/in.csv": "title\ntime,thrust\n0,0\n2,8"})
    twin = assemble(name, inputs="logs/in.csv")
    assert manifest(twin)["options"]["inputs"] == ["logs/in.csv"] and "logs/in.csv" in manifest(twin)["inputs"]
    assert halved(twin).wiring.stimuli[0].signal(np.array([1.0])) == 4
    assert "column 2 (thrust) in logs/in.csv:2" in cli("why", name, "/Rig.outputs:y", "--inputs", "logs/in.csv").out
    assert cli("ssp", "export", name, "--inputs", "logs/in.csv", "-o", "rig.ssp").status == 0
    assert cli("pack", name, "--inputs", "logs/in.csv", "-o", "rig.lunco").status == 0
    shutil.rmtree("logs")
    found = json.loads(cli("ports", "rig.lunco", "--at", 1, "--json", "--trust-fmus").out)
    assert found["ports"]["/Rig.outputs:y"]["value"] == 4


def test_the_manuals_table():
    Path("in.csv").write_text(blocks("docs/models/input_tables.md", "csv")[0])
    twin = assemble(LANDER, inputs="in.csv", probe=False)
    twin.stage.diagnostics.raise_errors()
    assert [track(np.array([1.0])).item() for track in twin.tracks] == [0.8, 750]


def test_the_limits(monkeypatch):
    Path("in.csv").write_text("time,u\n0,1\n1,1\n2,1\n")
    for limit, most in (("MOST_CELLS", 5), ("MOST_BYTES", 10)):
        monkeypatch.setattr(measured, limit, most)
        with pytest.raises(lunco.InputError, match="cells" if most == 5 else "MB"):
            Measured(Path("in.csv"))


def test_any_spelling_reads_back_and_any_damage_is_an_input_error():
    dice, file = random.Random(1), Path("in.csv")
    for _ in range(200):
        delimiter, mark = dice.choice([",.", ";.", ";,", "\t.", "\t,"])
        rows = [[n + 0.5, round(dice.uniform(-2e3, 2e3), dice.randrange(5))] for n in range(dice.randint(1, 6))]
        lines = ["Log, day 3"] * dice.randrange(3) + [f"time{delimiter}T [°C]"]
        lines += [delimiter.join(repr(x).replace(".", mark) for x in row) + "\n" * dice.randrange(2) for row in rows]
        text = dice.choice(["\n", "\r\n", "\r"]).join(lines)
        file.write_bytes(text.encode(dice.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
        times, values = (table := Measured(file)).read(table.columns)
        assert np.column_stack([times, *values]).tolist() == rows
        damaged = list(text)
        for _ in range(dice.randint(1, 4)):
            damaged[dice.randrange(len(damaged))] = dice.choice(["", "e999", *'",;.\t\n#[(-t0 '])
        file.write_bytes("".join(damaged).encode())
        try:
            times, values = (table := Measured(file)).read(table.columns)
            assert (np.diff(times) > 0).all() and not np.isinf(values).any()
        except lunco.InputError as error:
            assert error.diagnostics[0].place.line
