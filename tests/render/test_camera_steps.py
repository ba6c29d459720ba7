import numpy as np
import pytest

import lunco
from lunco.live_textures import FORMATS
from tests.fields.kit import HERE, rule, simulation, step, texture, update
from tests.helpers import at, body, front_camera, gravity, material, prim, shaded
from tests.render.live import SAMPLED, fragment, screen
from tests.render.networks import quad

FILES = {"look.wgsl": fragment("vec4f(1.0, 0.0, 0.0, 0.25)"), "Sum.wgsl": rule(f"{HERE} + load_clamp(seen, texel)")}
FILES["Sum.wgsl"] += "var seen: texture_2d<f32>;"
RED, SEE = material("Look", "look.wgsl"), step("Camera", "See", "T", "rel lunco:step:camera = </Camera>")
#: /Trail is the sum of all that the camera has seen.
SUMMED = texture("Trail", (32, 32), "rgba32float") + simulation(
    SEE, update("Sum", "Trail", "rel lunco:bind:seen = </T>")
)
FILM = texture("T", (32, 32), "rgba16float", double=False) + SUMMED


@pytest.mark.parametrize("format", FORMATS)
def test_it_writes_linear_colour_and_coverage_at_the_targets_aspect(simulate, format):
    box = shaded("Box", at((-1, 1, 0)))
    sim = simulate(texture("T", (8, 4), format) + simulation(SEE) + RED + box + front_camera(), FILES)
    sim.step()
    expected = np.zeros((4, 8, 4))
    expected[:2, 2:4] = 1, 0, 0, 1
    assert (sim.texture("/T").read() == expected[..., : FORMATS[format][0]]).all()


def test_nothing_is_tone_mapped_and_only_gprims_cover(simulate):
    files = {"look.wgsl": fragment("vec4f(40.0, -2.0, 0.5, in.color.a)")}
    glass = shaded("Glass", at((1, 0, 0)), "float[] primvars:displayOpacity = [0.25]")
    sky = prim("DomeLight", "Sky", "float inputs:intensity = 8\nbool lunco:light:background = true")
    scene = RED + shaded("Box", at((-3, 0, 0))) + glass + sky + front_camera("float exposure = -1")
    sim = simulate(texture("T", (4, 1), "rgba32float") + simulation(SEE) + scene, files)
    sim.step()
    box, blended = np.array([40, -2, 0.5, 1]), np.array([4, 4, 4, 0])
    assert (
        sim.texture("/T").read()[0].tolist() == np.array([box, blended, 0.25 * box + 0.75 * blended, blended]).tolist()
    )


def test_only_a_running_step_draws(simulate):
    sim = simulate(FILM + RED + shaded("Box") + front_camera(), FILES)
    sim.render((8, 8))
    target, sim.texture_simulation("/Sim").paused = sim._twin.renderer.target, True
    sim.step(2)
    sim.render((8, 8))
    assert not sim.texture("/T").read().any()
    sim.texture_simulation("/Sim").paused = False
    sim.step()
    assert sim.texture("/T").read()[..., 0].sum() == 8 * 8
    assert sim._twin.renderer.target is target


def test_without_one_no_renderer_is_made(simulate):
    sim = simulate(texture("T") + simulation(step("Clear", "Wipe", "T")) + RED + shaded("Box"), FILES)
    sim.step()
    assert "renderer" not in vars(sim._twin)


def test_a_broken_look_is_refused_when_the_stage_is_opened(refused):
    assert "look.wgsl" in refused(FILM + RED + shaded("Box") + front_camera(), FILES | {"look.wgsl": fragment("oops")})


@pytest.mark.parametrize("owner", ["cpu", "gpu"])
def test_each_tick_of_a_batch_is_drawn_with_its_own_transforms(simulate, owner):
    lines = f'token lunco:body:owner = "{owner}"', "vector3f physics:velocity = (30, 0, 0)", "double size = 0.5"
    mover = body("Cube", "Box", *lines, at((-2.75, 0.25, 0)), "rel material:binding = </Look>")
    sim = simulate(FILM + RED + mover + gravity(0) + front_camera(), FILES)
    sim.step(5)
    expected = np.zeros((32, 32))
    expected[14:16, 4:14] = 1  # it moves by its own width, two texels, in each tick
    assert (sim.texture("/Trail").read()[..., 0] == expected).all()


def test_a_camera_sees_its_own_target_as_it_was(simulate):
    files = {"look.wgsl": SAMPLED["look.wgsl"].replace("in.uv)", "in.uv) + vec4f(f32(in.uv.y > 0.5))")}
    sim = simulate(screen("r32float").replace("doubleBuffered = 1", "doubleBuffered = 0") + simulation(SEE), files)
    sim.step(3)
    assert sim.texture("/T").read()[..., 0].tolist() == [[3, 3], [0, 0]]


def test_it_goes_on_after_a_restore_and_sees_what_is_spawned(simulate):
    sim = simulate(FILM + RED + shaded("Box") + front_camera(), FILES)
    sim.step()
    saved = sim.snapshot()
    sim.step(3)
    sim.restore(saved)
    sim.step()
    sim.spawn("/Other", "/Box", position=(3, 0, 0))
    sim.step()
    assert sim.texture("/Trail").read()[16, [16, 28], 0].tolist() == [3, 1]


def test_other_pictures_change_nothing(stage):
    ball = body("Sphere", "Ball", "double radius = 0.2")
    emitter = "int lunco:emitter:count = 80\ndouble3 lunco:emitter:size = (5, 5, 2)\nrel prototypes = </Crowd/Ball>"
    crowd = prim("PointInstancer", "Crowd", emitter, 'token lunco:body:owner = "gpu"', ball, apis=["LunCoEmitterAPI"])
    wall = quad(at((0, 0, -2), scale=(4, 4, 1))).replace("rel material:binding = </Look>", "")
    sun = prim("DistantLight", "Sun", at(rotate=(-20, 20, 0)))
    aside = prim("Camera", "Aside", at((3, 1, 4), (0, 30, 0)))
    file, trails = stage(FILM + crowd + wall + sun + aside + gravity(9) + front_camera(), FILES), []
    for looking in (False, True):
        with lunco.open(file) as sim:
            for size in (16, 400, 32):
                sim.step(2)
                if looking:
                    sim.render((size, 32), "/Aside")
            trails.append(sim.texture("/Trail").read())
    assert (trails[0] == trails[1]).all()
    assert trails[0][..., 0].min() < 0.1 * trails[0][0, 0, 0]  # some of it lies in shadow
