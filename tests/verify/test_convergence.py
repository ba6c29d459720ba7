"""`verify --convergence`, on cases whose true margins are known."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from lunco.fmi import Program
from lunco.simulation import Requirement, assemble
from lunco.verify import judge
from lunco.verify.convergence import halved, with_convergence
from lunco.verify.richardson import Series, margin_error
from tests.helpers import ROOT, at, body, gravity, prim, program, wire

#: y' = -y from 1, closed by a wire, which makes it Euler's method.
DECAY = program("Decay", "Sum.mo", "double inputs:x0 = 1", wire("u", "/Decay.outputs:y"), "double lunco:factor:u = -1")
TRUE = math.exp(-1)


def requirement(name, source="/Decay.outputs:y", holds="always", **bounds):
    lines = (f"double lunco:{key.rstrip('_')} = {value}" for key, value in bounds.items())
    return prim("LunCoRequirement", name, wire("value", source), f'token lunco:holds = "{holds}"', *lines)


def converged(name, scenario=None, until=1, **options):
    twin = assemble(name, **options)
    plain = judge(twin, scenario=scenario, until=until)
    return plain, with_convergence(twin, plain, scenario, until)


@pytest.mark.parametrize(("period", "step"), [("", 0.05), ("double lunco:program:communicationPeriod = 0.2", 0.2)])
def test_the_estimate_covers_the_true_error_and_withdraws_wrong_verdicts(stage, period, step):
    euler = (1 - step) ** round(1 / step)
    between = (euler + TRUE) / 2
    prims = DECAY.replace("double inputs:x0", f"{period}\ndouble inputs:x0") + program(
        "Idle", "Gain.mo", "double inputs:u = 0"
    )
    prims += requirement("WrongPass", max=between, from_=1) + requirement("WrongFail", min=between)
    prims += requirement("Reached", holds="eventually", max=between)
    prims += requirement("Pass", min=0.1) + requirement("Fail", min=0.9) + requirement("Off", "/Idle.outputs:y", max=0)
    plain, report = converged(stage(prims), dt=0.05)
    assert {path: (plain.requirements[path].status, each.status) for path, each in report.requirements.items()} == {
        "/WrongPass": ("PASS", "UNVERIFIED"),
        "/WrongFail": ("FAIL", "UNVERIFIED"),
        "/Reached": ("PASS", "UNVERIFIED"),
        "/Pass": ("PASS", "PASS"),
        "/Fail": ("FAIL", "FAIL"),
        "/Off": ("PASS", "PASS"),
    }
    errors = {path: each.error for path, each in report.requirements.items()}
    assert errors.pop("/Off") == 0
    for error in errors.values():
        assert TRUE - euler < error < 2 * (TRUE - euler)


def test_the_rigid_substep_is_refined(stage):
    prims = (
        gravity(10) + body("Sphere", "Ball", at((0, 5, 0))) + requirement("Above", "/Ball.outputs:position_y", min=0)
    )
    verdict = converged(stage(prims))[1].requirements["/Above"]  # it truly ends at 0
    assert verdict.status == "UNVERIFIED"
    assert verdict.error == pytest.approx(1.5 * abs(verdict.margin), rel=1e-3)


def test_counts_are_kept_so_that_every_step_is_halved(stage):
    slow = program("Slow", "Clock.mo", "double lunco:program:communicationPeriod = 0.1")
    fast = program("Fast", "Clock.mo", f"double lunco:program:communicationPeriod = {1 / 180}")
    twin = halved(assemble(stage(slow + fast)))
    assert twin.stage.dt == 1 / 120
    rates = {each.name: (each.period, each.hosting.substeps) for each in twin.participants if isinstance(each, Program)}
    assert rates == {"/Slow": (6, 1), "/Fast": (1, 3)}
    for name in ("rain", "drape"):
        twin = assemble(ROOT / f"stages/swarm/{name}.usda", probe=False)
        coarse, fine = (
            np.hstack([part.substeps for part in each.participants if hasattr(part, "substeps")]).tolist()
            for each in (twin, halved(twin))
        )
        assert fine == coarse
        assert max(coarse) > 8


def error_of(coarse, fine, least=-math.inf, most=math.inf, until=math.inf, always=True):
    """The two runs are functions of time, over 10 s."""
    series = (Series(f(np.arange(round(10 / dt) + 1) * dt) + 0.0, dt) for f, dt in ((coarse, 0.1), (fine, 0.05)))
    return margin_error(Requirement("/R", least, most, 0, until, always), *series)


def test_what_equal_margins_would_hide():
    def peaks(second):
        return lambda t: 0.99 * (t == 0) + second * np.exp(-((t - 6) ** 2))

    def same(t):
        return t

    def mode(t):
        return 1 + 2 * (t > 4)

    assert error_of(peaks(0.7), peaks(0.9), most=1) > 0.01 + 0.1  # it is on its way to 1.1
    assert error_of(peaks(0.7), peaks(0.71), most=1) == 0
    assert error_of(lambda t: 0 * t + 0.9, lambda t: 0 * t + 0.1, least=0, most=1) > 0.8
    assert error_of(same, same, most=2.02, until=2.04) > 0.04
    assert error_of(same, same, least=2.01, most=2.02, always=False) > 0.01
    assert error_of(mode, mode, least=2, most=2, always=False) == 0
    assert error_of(mode, lambda t: mode(t - 0.2), most=3.001) == 0  # an edge that moves is no error of its height


@pytest.mark.parametrize(
    ("wait", "counts"), [("sim.step(20)", True), ("sim.run(1)", False), ("sim.step(round(1 / sim.dt))", False)]
)
def test_scenarios(stage, wait, counts):
    checks = "sim.check('near', sim.read('/Decay.outputs:y') < 0.36); sim.check('far', True)"
    Path("s.py").write_text(f"def scenario(sim):\n    {wait}\n    {checks}\n")
    plain, report = converged(stage(DECAY), Path("s.py"), dt=0.05)
    assert plain.status == "PASS"
    named = [("s.py", "UNVERIFIED")] * counts
    assert [(each.subject, each.status) for each in report.verdicts] == [
        *named,
        ("near", "UNVERIFIED"),
        ("far", "PASS"),
    ]


def test_a_fault_at_half_the_step_is_no_pass(stage):
    files = {"M.mo": 'model M input Real u; Real y = u; equation assert(u < 0.36 or u > 0.365, "no"); end M;'}
    prims = DECAY + program("M", "M.mo", wire("u", "/Decay.outputs:y")) + requirement("R", min=0)
    plain, report = converged(stage(prims, files), until=1.5, dt=0.05)
    assert (plain.status, [each.status for each in report.verdicts]) == ("PASS", ["UNVERIFIED"] * 2)
    assert "at half the step" in report.verdicts[0].detail


def test_a_texture_simulation_that_ignores_dt_is_named(stage):
    name = stage(DECAY + requirement("R", min=0), subLayers="[@lunco://stages/fields/life.usda@]")
    named = [each for each in converged(name, until=0.05)[1].verdicts if each.check == "scales with the step"]
    assert [(each.subject, each.status) for each in named] == [
        ("/Gun/Life", "UNVERIFIED"),
        ("/Soup/Life", "UNVERIFIED"),
    ]


def test_every_output_shows_the_error(stage, cli):
    name = stage(DECAY + requirement("Near", max=0.36, from_=1) + requirement("Far", min=0))
    outcome = cli("verify", name, "--until", 1, "--dt", 0.05, "--convergence", "-o", "out")
    error = 3 * (0.975**40 - 0.95**20)
    assert (outcome.status, outcome.out.count(f"{error:.2g}")) == (3, 2)
    checks = json.loads(Path("out/verdicts.json").read_text())["checks"]
    assert [each["error"] for each in checks] == pytest.approx([error] * 2)
    for pattern in ("*.xml", "*.html"):
        assert f"± {error:.2g}" in next(Path("out").glob(pattern)).read_text(encoding="utf-8")
