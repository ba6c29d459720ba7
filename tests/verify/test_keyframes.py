"""Pictures of past ticks, where part of what they show lies on the device."""

import numpy as np
import pytest
from PIL import Image

from lunco.render.keyframes import DeviceState, Kept, Keyframes
from lunco.simulation import assemble
from lunco.verify import Status, verify
from tests.helpers import RED, at, front_camera, material, prim, program, shaded, wire
from tests.render.placers import puppet


class Counter(DeviceState):
    def __init__(self, n_bytes):
        self.tick, self.n_bytes = 0, n_bytes

    def keep(self):
        return Kept(self.tick, self.n_bytes)

    def follow(self, running):
        raise NotImplementedError


@pytest.mark.parametrize(("n_bytes", "most"), [(48, 256), (48_000_000, 11), (10**9, 4)])
def test_keyframes_stay_few_and_even(n_bytes, most):
    keyframes = Keyframes([state := Counter(n_bytes)])
    while state.tick < 5000:
        state.tick += min(keyframes.offer(state.tick), 37)
        assert len(keyframes.ticks) < most
    ticks = keyframes.ticks
    assert ticks == list(range(0, 5000, ticks[1])) and len(ticks) >= most // 2
    with keyframes.showing(ticks[1]):
        assert state.shown.content == ticks[1]
    assert state.shown is None
    with pytest.raises(KeyError), keyframes.showing(1):
        pass


@pytest.fixture
def judge(stage, tmp_path):
    """A red cube goes right at 0.3 m/s for 10 s, 100 km out. Above it is one whose level follows a formula of time."""

    def run(formula, **options):
        grain = shaded("Grain", "float inputs:level = 1", "double size = 0.5")
        prims = prim("PointInstancer", "I", "rel prototypes = [<Grain>]", grain) + material("Look", "look.wgsl")
        prims += shaded("Lamp", wire("level", "/P.outputs:y"), at((1e5, 2, 0))) + program("P", "P.mo")
        files = {"look.wgsl": RED, "P.mo": f"model P output Real y; equation y = {formula}; end P;"}
        given = puppet([(1e5, 0, 0)], velocity=(0.3, 0, 0), instancers={"/I": (0, np.zeros(1, int))}, **options)
        twin = assemble(stage(prims + front_camera(position=(1e5, 0, 10)), files), participants=given)
        report = verify(twin, tmp_path / "out")
        rows = {path.stem: np.array(Image.open(path))[360:361, :, 0] for path in report.pictures}
        places = {
            name: np.average(np.arange(1280) + 0.5, weights=row[0]) / 160 - 4 for name, row in rows.items() if row.size
        }
        return places, report.verdicts[-1]

    return run


def test_each_picture_shows_placed_things_at_its_own_tick(judge):
    places, pixels = judge("1 / (1 + (time - 4)^2)")
    assert pixels.status is Status.PASS
    assert places == pytest.approx({"start": 0, "peak": 1.2, "end": 3}, abs=0.003)


def test_what_happens_between_keyframes_is_unverified_and_a_fault_leaves_no_end(judge):
    places, pixels = judge("if time > 1.01 and time < 1.02 then 1 else 0", fails_at=402)
    assert pixels.status is Status.UNVERIFIED and "only between the ticks" in pixels.detail
    assert places == pytest.approx({"start": 0, "peak": 0, "last-kept-t-6.667-s": 0.3 * 400 / 60}, abs=0.003)
