import numpy as np
import pytest

from lunco.simulation import Twin, assemble
from lunco.verify import Status, judge
from tests.helpers import prim
from tests.verify.test_verdicts import CLOCK, requirement


@pytest.mark.parametrize(
    ("settings", "status", "worst", "margin"),
    [
        ({"max": 2.5}, Status.PASS, 2, 0.5),
        ({"max": 1.5}, Status.FAIL, 2, -0.5),
        ({"min": 0.25, "max": 2, "from_": 0.5, "until": 1}, Status.PASS, 0.5, 0.25),
        ({"min": 1.25, "holds": "eventually"}, Status.PASS, 2, 0.75),
        ({"min": 3, "until": 1, "holds": "eventually"}, Status.FAIL, 1, -2),
        ({"max": 9, "until": 5}, Status.UNVERIFIED, 2, 7),
        ({"max": 9, "from_": 3}, Status.UNVERIFIED, None, None),
    ],
)
def test_margins_of_a_clock_are_judged_without_a_renderer(stage, monkeypatch, settings, status, worst, margin):
    monkeypatch.setattr(Twin, "renderer", property(lambda _: pytest.fail("opened the GPU")))
    report = judge(assemble(stage(CLOCK + requirement(**settings) + prim("Cube", "Box"))), until=2)
    verdict = report.requirements["/R"]
    assert (report.status, report.pictures) == (status, ())
    assert (verdict.worst, verdict.worst_time, verdict.margin) == pytest.approx((worst, worst, margin))
    assert verdict.series == pytest.approx(np.arange(121) / 60)


def test_a_near_miss_does_not_read_as_the_bound(stage):
    (verdict,) = judge(assemble(stage(CLOCK + requirement(max=1.9999999))), until=2).verdicts
    assert "at most 1.9999999: worst 2 at" in verdict.detail
