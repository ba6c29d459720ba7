import math

import numpy as np
import pytest

from lunco.render import view_from
from lunco.render.keyframes import Keyframes
from lunco.render.picking import pick
from tests.fields.kit import texture
from tests.helpers import at, body, front_camera, hdr, prim, warnings_of
from tests.render.live import fill
from tests.render.shapes import FILES, array, looks

SIZE = 64, 64
BIND, TURNS = "rel lunco:bind:positions = </T>", texture("U", (3, 2), "rgba32float")
#: The last two are hidden.
PLACES = np.array([[-2, 1, 0, 1], [0, 2, 1, 0.5], [2, 1, -1, 1.5], [1, -2, 0, 1], [-1, -1, 0, 0], [0, 0, 0, -1]])


def dots(*lines, format="rgba32float"):
    """Their colours are their normals, so that a turn shows."""
    kinds = prim("Cube", "Box", "double size = 1", at(scale=(0.9, 0.5, 0.7))) + prim("Cone", "Tip", at(scale=[0.4] * 3))
    own = "rel prototypes = [</Dots/Box>, </Dots/Tip>]\nrel material:binding = </Normal>"
    return texture("T", (3, 2), format) + looks(prim("PointInstancer", "Dots", own, *lines, kinds)) + front_camera()


def authored(simulate, *lines, scales=PLACES[:4, [3, 3, 3]], quats=((0, 0, 0, 1),) * 4):
    """The picture of the same instances in USD's own arrays."""
    arrays = array("point3f[] positions", PLACES[:4, :3]), array("float3[] scales", scales)
    turns = array("quatf[] orientationsf", np.roll(quats, 1, axis=1))
    return hdr(simulate(dots(*arrays, turns, "int[] protoIndices = [0, 1, 0, 1]", *lines), FILES), SIZE)


def assert_alike(picture, expected):
    assert expected.any(axis=2).sum() > 60 and (np.abs(picture - expected) > 0.01).any(axis=2).sum() <= 2


def from_texture(simulate, *lines, turns=None):
    sim = simulate(dots(BIND, "int[] protoIndices = [0, 1]", *lines) + TURNS, FILES)
    fill(sim, PLACES.reshape(2, 3, 4))
    if turns is not None:
        fill(sim, np.resize(turns, (2, 3, 4)), "/U")
    assert sim.diagnostics == ()
    return sim


@pytest.mark.parametrize("mirror", [1, -1])
def test_texels_are_instances_in_the_instancers_frame(simulate, mirror):
    quats = np.random.default_rng(1).normal(size=(4, 4))
    frame = at((0.5, -0.25, 1), (20, 30, 40), (1.2 * mirror, 1.2, 1.2))
    sim = from_texture(simulate, frame, "rel lunco:bind:orientations = </U>", turns=quats)
    unit = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    assert_alike(hdr(sim, SIZE), authored(simulate, frame, quats=unit))


def test_a_direction_turns_and_stretches_z(simulate):
    lines = "rel lunco:bind:directions = </U>", "double lunco:instancer:stretch = 0.5"
    sim = from_texture(simulate, *lines, turns=[[2, 0, 0, 9], [0, 4, 0, 9], [0, 0, 0, 9], [0, 0, -1, 9]])
    half, scales = math.sqrt(0.5), PLACES[:4, [3, 3, 3]] * [[1, 1, 2], [1, 1, 3], [1, 1, 1], [1, 1, 1.5]]
    quats = [0, half, 0, half], [-half, 0, 0, half], [0, 0, 0, 1], [1, 0, 0, 0]
    assert_alike(hdr(sim, SIZE), authored(simulate, scales=scales, quats=quats))


def test_they_follow_a_driven_frame_and_keyframes_and_can_be_picked(simulate):
    sim = from_texture(simulate)
    sinks, expected = sim._twin.sinks, authored(simulate, at((1, 0, 0)))
    sim.write("/Dots.inputs:translation_x", 1)
    slots = sim._engine.settled()
    hit = pick(sinks, slots, view_from(sinks, slots, None, 1), (8, 8), 4 + 3, 4 - 1)
    assert (hit.path, hit.instance) == ("/Dots", 2)
    (keyframes := Keyframes(sinks.device_states)).keep(1)
    fill(sim, np.zeros((2, 3, 4)))
    assert not hdr(sim, SIZE).any()
    with keyframes.showing(1):
        assert_alike(hdr(sim, SIZE), expected)


def test_two_channels_lie_in_the_plane_and_are_framed_with_no_camera(simulate):
    sim = simulate(dots(BIND, format="rg16float").replace(front_camera(), ""), FILES)
    fill(sim, 100 + PLACES[:, :2].reshape(2, 3, 2))
    covered = hdr(sim, SIZE).any(axis=2)
    assert covered.sum() > 100 and covered[1:-1, 1:-1].sum() == covered.sum()


@pytest.mark.parametrize(
    ("stage_text", "said"),
    [
        (dots("rel lunco:bind:directions = </T>"), "binds directions, but no positions"),
        (dots(BIND, "rel lunco:bind:directions = </U>") + texture("U"), "whose size is not that of /T"),
        (dots(BIND, "rel lunco:bind:directions = </T>\nrel lunco:bind:orientations = </T>"), "binds both"),
        (dots(BIND, "rel lunco:bind:orientations = </T>", format="rg16float"), "Use an rgba format"),
        (dots("rel lunco:bind:position = </T>"), "names no texture of a PointInstancer"),
        (texture("T") + prim("PointInstancer", "D", BIND, "rel prototypes = </D/B>", body("Cube", "B")), "rigid body"),
        (dots(BIND) + prim("PointInstancer", "Outer", "rel prototypes = </Dots>"), "cannot be in a prototype"),
    ],
    ids=range(7),
)
def test_what_cannot_be_drawn_is_refused(refused, stage_text, said):
    assert said in refused(stage_text, FILES)


def test_what_has_no_effect_is_reported(simulate):
    said = warnings_of(simulate(dots(BIND, "double lunco:instancer:stretch = 1", at(scale=(1, 2, 1))), FILES))
    assert "stretch: has no effect" in said and "is scaled unevenly" in said
