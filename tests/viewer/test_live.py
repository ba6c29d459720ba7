"""The twin behind the viewer, on a made-up wall clock."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import lunco
from lunco.render import view_from
from lunco.simulation import assemble
from lunco.viewer.live import Live
from tests.helpers import LANDER, RED, body, front_camera, gravity, material, program, shaded, trace, wire
from tests.render.placers import puppet

PRIMS = (
    program("S", "Sum.mo", "float inputs:u = 0.25")
    + material("Look", "look.wgsl")
    + shaded("Box", wire("level", "/Relay.inputs:x"))
    + 'def Scope "Relay" {\ndouble inputs:x.connect = </S.outputs:y>\n}\n'
    + front_camera()
)
TINTED = """//!@default tint 0, 1, 0
struct Material { tint: vec4<f32>, level: f32 }
@fragment fn fragment() -> @location(0) vec4<f32> { return material.tint * material.level; }
"""


@pytest.fixture
def live(stage):
    made, clock = [], itertools.count(0, 0.125)

    def make(prims=PRIMS, path=None, participants=(), inputs=(), **metadata):
        path = path or stage(prims, {"look.wgsl": RED}, **metadata)
        made.append(one := Live(lambda values: assemble(path, values=values, inputs=inputs, participants=participants)))
        one.frames = lambda count=3: [one.update(next(clock)) for _ in range(count)]
        one.value = lambda address: one.read(one.twin.ports[address], one.slots())
        return one

    yield make
    for each in made:
        each.close()


def centre(live):
    sinks, slots = live.twin.sinks, live.slots()
    live.twin.renderer.draw(slots, live.time, view_from(sinks, slots, None, 1), (9, 9))
    return live.twin.renderer.target.linear()[4, 4, :3].tolist()


def test_the_clock_plays_at_its_speed_caps_catching_up_and_pauses_at_the_end(live):
    twin = live(endTimeCode=240)
    twin.playing, twin.speed = True, 2
    twin.frames(9)
    assert (twin.tick, twin.real_time_factor) == (120, pytest.approx(2))
    twin.update(1000)
    assert twin.tick == 150
    for now in range(1001, 1100):
        twin.update(now)
    assert (twin.time, twin.playing) == (10, False)
    twin.step()
    assert twin.tick == 601
    twin.reset()
    assert (twin.tick, twin.value("/S.outputs:y")) == (0, 0)


def test_the_numbers_are_those_of_a_headless_run(live):
    twin, address = live(path=LANDER), "/Lander.outputs:position_y"
    twin.playing, twin.speed = True, 1.37
    while twin.tick < 200:
        twin.frames(1)
        if twin.tick % 5 == 0:
            centre(twin)
    with lunco.open(LANDER) as sim:
        expected = trace(sim, [address], twin.time)
        assert np.array_equal(np.column_stack(twin.series(twin.twin.ports[address])).T, expected)
        assert sim.read_ports() == {port.address: twin.value(port.address) for port in twin.twin.ports}


def test_a_shader_edit_keeps_the_run_even_if_it_moves_the_uniforms(live):
    twin = live()
    twin.step(120)
    assert centre(twin) == pytest.approx([0.5, 0, 0], abs=1e-3)
    Path("look.wgsl").write_text(TINTED)
    twin.frames()
    twin.step(60)
    assert twin.tick == 180 and centre(twin) == pytest.approx([0, 0.75, 0], abs=1e-3)
    twin.edit("/Box.inputs:tint", (0, 0, 1))
    assert centre(twin) == pytest.approx([0, 0, 0.75], abs=1e-3)
    times, levels = twin.series(twin.twin.ports["/Box.inputs:level"])
    assert levels[:, 0] == pytest.approx(times / 4)


@pytest.mark.parametrize(
    ("file", "old", "broken", "mended", "said", "tick", "level"),
    [
        ("look.wgsl", "level, 0.0", "levle, 0.0", "level / 2.0, 0.0", "look.wgsl:2", 180, 0.375),
        ("Sum.mo", "= u;", "= u +;", "= 2*u;", "Sum.mo:2", 60, 0.5),
        ("Sum.mo", "= u;", '= u; assert(time > 1, "no");', "= 2*u;", "no", 60, 0.5),
        ("stage.usda", "= 0.25", "= }", "= 0.5", "syntax error", 60, 0.5),
        ("stage.usda", "Sum.mo", "Missing.mo", None, "Missing.mo", None, None),
    ],
)
def test_a_broken_edit_shows_its_error_and_keeps_the_last_good_twin(live, file, old, broken, mended, said, tick, level):
    twin, text = live(), Path(file).read_text()
    twin.step(60)
    Path(file).write_text(text.replace(old, broken))
    twin.frames()
    twin.step(60)
    assert said in str(twin.errors[0]) and centre(twin) == pytest.approx([0.5, 0, 0], abs=1e-3)
    if tick is None:  # the file that was missing is watched too
        Path("Missing.mo").write_text("model M input Real u; output Real y = 0.125; end M;")
        tick, level = 60, 0.125
    else:
        Path(file).write_text(text.replace(old, mended))
    twin.frames()
    twin.step(60)
    assert not twin.errors and twin.tick == tick and centre(twin) == pytest.approx([level, 0, 0], abs=1e-3)


def test_edits_act_survive_a_reset_and_are_saved_as_a_layer(live):
    prims = PRIMS + gravity(0) + body("Sphere", "Ball", "float physics:mass = 2")
    twin = live(prims)
    twin.step(30)
    twin.edit("/S.inputs:x0", 1)
    assert twin.tick == 0
    twin.edit("/S.inputs:u", 2)
    twin.edit("/Ball.inputs:force_x", 4)
    twin.edit("/Box.inputs:scale", (1, 2, 3))
    with pytest.raises(lunco.InputError, match="is driven"):
        twin.edit("/Box.inputs:level", 1)
    twin.reset()
    twin.step(60)
    expected = {"/S.outputs:y": 3, "/Ball.outputs:velocity_x": 2, "/Box.inputs:scale_y": 2}
    assert {address: twin.value(address) for address in expected} == pytest.approx(expected)
    Path("edits.usda").write_text('#usda 1.0\ndef Scope "Mine" {\n}\n')
    twin.save_edits(Path("edits.usda"))
    with lunco.open("stage.usda", layers=["edits.usda"]) as sim:
        sim.run(1)
        assert {address: sim.read(address) for address in expected} == pytest.approx(expected)
    assert "Mine" in Path("edits.usda").read_text()
    with pytest.raises(lunco.InputError, match="one of the stage's own files"):
        twin.save_edits(Path("stage.usda"))
    twin.revert("/S.inputs:u")
    assert twin.value("/S.inputs:u") == 0.25


def test_a_fault_pauses_with_the_last_whole_tick(live):
    twin = live(PRIMS)
    Path("Sum.mo").write_text("model Sum input Real u; output Real y = sqrt(1 - time); end Sum;")
    twin.frames()
    twin.playing = True
    twin.frames(12)
    assert "not finite" in twin.ending and not twin.playing and twin.value("/S.outputs:y") == 0
    twin.reset()
    assert (twin.ending, twin.value("/S.outputs:y")) == ("", 1)


def test_what_the_gpu_places_stays_with_the_run_when_a_shader_is_saved(live, stage):
    prims = material("Look", "look.wgsl") + shaded("Box", "float inputs:level = 1") + front_camera()
    path = stage(prims, {"look.wgsl": RED})
    one = live(path=path, participants=puppet([(-3, 0, 0)], velocity=(60, 0, 0), bodies={"/Box": (0, np.eye(4))}))
    assert centre(one) == [0, 0, 0]
    one.step(3)
    assert centre(one) == [1, 0, 0]
    Path(path).with_name("look.wgsl").write_text(TINTED)
    one.frames()
    assert one.tick == 3 and centre(one) == [0, 1, 0]
    one.reset()
    assert centre(one) == [0, 0, 0]


def test_a_saved_table_is_played(live, stage):
    (table := Path("in.csv")).write_text("time,u\n0,1\n")
    twin = live(path=stage(program("S", "Sum.mo")), inputs=table)
    table.write_text("time,u\n0,x\n")
    twin.frames()
    assert "in.csv:2" in str(twin.errors[0]) and twin.value("/S.inputs:u") == 1
    table.write_text("time,u\n0,2.5\n")
    twin.frames()
    assert not twin.errors and twin.value("/S.inputs:u") == 2.5
