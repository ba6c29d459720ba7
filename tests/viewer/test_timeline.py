"""Scrubbing and branching. The spring's force is 400 N/s times the time, plus `extra`."""

from pathlib import Path

import numpy as np
import pytest

from lunco.viewer import branch, history
from tests.fields.kit import HERE, rule
from tests.fmi.foreign import foreign
from tests.helpers import srgb
from tests.swarm.grains import crowd, scene, stuff
from tests.viewer.test_live import TINTED, live  # noqa: F401
from tests.viewer.test_panels import EXTRA, FORCE, view  # noqa: F401
from tests.viewer.test_textures import FILES, PLATE

U = "/S.inputs:u"


def seek(twin, tick):
    twin.seek(tick)
    while twin.seeking:
        twin.frames(1)


def test_scrub_edit_run_on_compare_switch_and_drop(view):  # noqa: F811
    user = view(size=(1100, 560), endTimeCode=48)
    user.click("prim /Spring")
    user.click(f"plot {FORCE}")
    user.live.step(120)
    user.click("timeline", 0.25)
    user.shows(f"value {FORCE}", "200")
    assert user.live.tick == 30 and user.colour()[0] == pytest.approx(srgb([0.2, 0, 0])[0], abs=1.5)
    user.live.edit(EXTRA, 100)
    user.live.step(31)
    user.press("ArrowLeft")
    user.shows(f"legend {FORCE}", "500 N")
    assert user.text("legend branches").split() == ["bright:", "branch", "2", "dimmed:", "branch", "1"]
    port = user.live.twin.ports[FORCE]
    times, old = user.live.series(port, user.live.abandoned[0])
    assert times[-1] == 2 and old[:, 0] == pytest.approx(400 * times)
    times, new = user.live.series(port)
    assert len(times) == 62 and new[:, 0] == pytest.approx(400 * times + 100 * (times >= 0.5))
    user.click("branch 1")
    user.shows(f"legend {FORCE}", "400 N")
    assert not user.live.edits
    user.click("drop branch 2")
    user.press("End")
    user.shows(f"legend {FORCE}", "800 N")
    assert user.text("legend branches") is user.text("branch 1") is None


def test_it_goes_back_from_a_fault(view):  # noqa: F811
    user = view()
    user.live.step(30)
    user.live.edit(EXTRA, 2e6)
    user.live.step(2)
    user.send(user.mouse("move", (5, 5)))
    user.shows("ending", "torn off")
    user.click("timeline", 0.5)
    assert not user.live.ending and not user.live.edits and user.text("ending") is None
    user.live.step(60)
    assert "torn off" in user.live.ending
    user.press("Home")
    user.live.edit(EXTRA, 1)
    user.live.step(60)
    assert not user.live.ending and user.live.slots()[user.live.twin.ports[FORCE].slot] == pytest.approx(401)


def test_every_tick_comes_back_with_its_edits_from_few_snapshots(live, monkeypatch, caplog):  # noqa: F811
    monkeypatch.setattr(branch, "_MOST_SNAPSHOTS", 3)
    twin, seen = live(foreign("plain2", name="S")), []
    for tick in range(100):
        if tick % 30 == 10:
            twin.edit(U, tick)
        if tick == 55:
            twin.revert(U)
        seen.append((twin.slots().tobytes(), dict(twin.edits)))
        twin.step()
    assert twin.value("/S.outputs:x") == pytest.approx((10 * 30 + 40 * 15 + 70 * 30) / 60)
    for tick in np.random.default_rng(0).permutation(100).tolist():
        seek(twin, tick)
        assert (twin.slots().tobytes(), twin.edits) == seen[tick]
    assert len(twin.branch.checkpoints) <= 3 and not twin.abandoned and "not what it was" not in caplog.text


def test_a_twin_that_does_not_repeat_itself_is_reported(live, caplog):  # noqa: F811
    twin = live(foreign("plain2", fault="wall_clock"))
    twin.step(10)
    seek(twin, 5)
    assert "at tick" in caplog.text and "/F.outputs:x is not what it was the first time" in caplog.text


def test_a_look_keeps_the_timeline_and_a_reset_empties_it(live):  # noqa: F811
    twin = live()
    twin.step(60)
    seek(twin, 30)
    twin.edit("/Box.inputs:scale", (1, 2, 3))
    assert not twin.abandoned
    twin.edit(U, 1)
    Path("look.wgsl").write_text(TINTED)
    twin.frames()
    twin.step(30)
    seek(twin, 45)
    assert twin.value("/Box.inputs:level") == pytest.approx(0.125 + 0.25) and len(twin.abandoned) == 1
    twin.reset()
    assert (twin.branch.head, twin.abandoned, twin.edits[U]) == (0, [], 1)


def test_textures_go_back_but_not_past_a_saved_rule(live, stage):  # noqa: F811
    stage("", FILES)
    twin = live(PLATE)

    def heat_at(tick):
        seek(twin, tick)
        return twin.tick, twin.fields.textures["/Heat"].read()[0, 0, 0]

    twin.step(20)
    twin.touch(lambda fields, frame: fields.reset("/Sim", frame))
    twin.step(20)
    assert [heat_at(tick) for tick in (19, 0, 20, 33)] == [(19, 338), (0, 300), (20, 300), (33, 326)]
    assert twin.branch.checkpoints[0].n_bytes > 8 * 4 * 4
    Path("Warm.wgsl").write_text(rule(f"{HERE} + 5.0"))
    twin.frames()
    twin.step(4)
    assert [heat_at(tick) for tick in (35, 0, 99)] == [(35, 346), (33, 326), (37, 366)]


def test_gpu_bodies_go_back(live):  # noqa: F811
    twin = live(scene() + stuff() + crowd([(0, 9, 0)]))
    swarm, seen = next(each for each in twin._run.twin.participants if each.name == "swarm"), {}
    for tick in range(1, 21):
        twin.step()
        seen[tick] = [each.tobytes() for each in swarm.solver.rows().values()]
    assert len(set(map(tuple, seen.values()))) == 20
    for tick in (3, 19, 18, 20):
        seek(twin, tick)
        assert [each.tobytes() for each in swarm.solver.rows().values()] == seen[tick]


def test_the_history_is_bounded_and_loses_no_spike(monkeypatch):
    monkeypatch.setattr(history, "_MOST_BYTES", 100_000)
    kept, ticks = history.History(50), np.arange(100_000)
    rows = np.zeros((len(ticks), 50))
    rows[:, 1], rows[777, 2] = ticks, 9
    for batch in np.split(ticks, 1000):
        kept.add(batch, rows[batch])
    when, values = kept.series(np.array([1, 2, 3]))
    assert (
        kept.n_bytes <= 100_000 and np.array_equal(values[:, 0], when) and values.max(axis=0).tolist() == [99_999, 9, 0]
    )
    assert kept.at(777) is None and np.array_equal(kept.at(99_700), rows[99_700])
    assert kept.before(5001).series(np.array([1]))[1].max() <= 5000
