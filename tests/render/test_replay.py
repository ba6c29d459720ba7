"""A renderer repeats calls from bundles, and joins those of shadows. Neither may change a pixel."""

from lunco.render import draws
from lunco.render.raster import shadow_passes
from lunco.render.renderer import Renderer
from tests.helpers import at, front_camera, material, prim, shaded
from tests.render.lighting import EXPOSURE, METER, light, metered
from tests.render.shapes import FILES, Shot


def box(n):
    lines = f"double size = 0.5\nfloat primvars:gain = {(n + 1) / 24}", at((n % 6 - 2.5, n // 6 - 1.5, 1), (20, 30, 0))
    return shaded(f"B{n:02}", *lines, look="Gain")


def test_repeated_pictures_follow_every_change(simulate, monkeypatch):
    monkeypatch.setenv("LUNCO_RASTER", "hardware")
    monkeypatch.setattr(draws, "_BUNDLE", 8)
    monkeypatch.setattr(draws, "_FEW", 1)
    glass = "".join(
        prim("Cube", f"G{n}", f"color3f[] primvars:displayColor = [({n}, 1, 0)]", opacity, at((n, 0, 3 + 2.5 * n)))
        for n, opacity in enumerate(["float[] primvars:displayOpacity = [0.5]"] * 2)
    )
    body = metered() + front_camera(EXPOSURE) + light("DistantLight", 1000, at(rotate=(20, 30, 0))) + glass
    body += material("Gain", "Gain.wgsl") + "".join(map(box, range(24)))
    shot = Shot(simulate(body, FILES | {"meter.wgsl": METER}))
    kept, direct, last = shot.renderer, Renderer(shot.sinks), None
    changes = [
        ("/B00.inputs:gain", 0.9),
        ("/B01.inputs:gain", 0.7),
        ("/B09.inputs:scale_x", -1.5),
        ("/B12.inputs:translation_y", 500),  # out of the shadow map, from between two that are in it
        ("/B03.inputs:visible", 0),
        ("/G1.inputs:translation_z", 0.5),
    ]
    for change in changes:
        shot.write(*change)
        with monkeypatch.context() as plainly:
            plainly.setattr(shadow_passes._Casters, "joined", lambda _, calls: calls)
            plainly.setattr(draws, "_FEW", 100)
            shot.renderer = direct
            expected = shot.linear()
        assert (expected != last).any()
        shot.renderer, last = kept, expected
        assert all((shot.linear() == expected).all() for _ in range(2))
        hardware = kept.rasteriser.hardware
        replays = hardware.opaque, hardware.blended, *hardware.shadows._replays
        assert len(replays) > 2 and all(bundle for each in replays for _, bundle in each._runs.values())
    kept.draw(shot.slots, 0, shot.view(), (400, 8))  # new shadow maps
    assert (shot.linear() == last).all()
