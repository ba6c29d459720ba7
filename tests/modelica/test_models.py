import math

import numpy as np
import pytest
from fmpy.model_description import read_model_description
from fmpy.validation import validate_model_description

import lunco
from lunco.modelica import Source, translate
from tests.helpers import program, trace


@pytest.fixture
def model(simulate):
    """Opens a model from its declarations and equations, as the prim /M."""
    return lambda text, *lines, **options: simulate(
        program("M", "M.mo", *lines), {"M.mo": f"model M\n{text}\nend M;"}, **options
    )


CLOSED_FORMS = {
    "decay": ("Real y(start = 3, fixed = true); equation 2*der(y) + y = 0;", lambda t: 3 * np.exp(-t / 2)),
    "faster than the tick": (
        "Real y(start = 1, fixed = true); Real v; equation der(y) = v; der(v) = -200^2*y;",
        lambda t: np.cos(200 * t),
    ),
    "logistic": ("Real y(start = 0.1); equation der(y) = 4*y*(1 - y);", lambda t: 1 / (1 + 9 * np.exp(-4 * t))),
    "out of order": (
        "Real y; Real a; Real b; equation b - y/2 = a; 3*a = time; sin(time) = b;",
        lambda t: 2 * (np.sin(t) - t / 3),
    ),
    "pulse within a tick": (
        "Real y; equation der(y) = if time > 0.501 and time < 0.502 then 1000 else 0;",
        lambda t: 1.0 * (t > 0.502),
    ),
    "draining": (
        "Real y(start = 1); equation der(y) = if y > 0 then -2*sqrt(y) else 0;",
        lambda t: np.maximum(1 - t, 0) ** 2,
    ),
    "if equation": (
        "Real y; Boolean late = time >= 1; equation if late then y = 2; else y = -time; end if;",
        lambda t: np.where(t >= 1, 2, -t),
    ),
    "sawtooth": ("Real y; equation der(y) = mod(time, 0.35);", lambda t: t // 0.35 * 0.35**2 / 2 + (t % 0.35) ** 2 / 2),
    "integer division": (
        "parameter Integer n = 7; Integer k = div(n, 2); Real y = n/2 + k + rem(-n, 2);",
        lambda t: 5.5 + 0 * t,
    ),
    "steady start": ("Real y; initial equation der(y) = 0; equation der(y) = 6 - 2*y;", lambda t: 3 + 0 * t),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_against_closed_forms(model, name):
    text, exact = CLOSED_FORMS[name]
    times, y = trace(model(text), ["/M.outputs:y"], 2)
    assert y == pytest.approx(exact(times), rel=1e-5, abs=1e-5)


def test_inputs_keep_their_defaults_and_integers_are_whole(model, runner):
    text = "input Real a = 0.5; input Real b(start = 2); input Integer n = 3; input Boolean on = true;"
    sim = model(
        text + "output Real y = if on then a*b*n else 0; output Integer m = 2*n; output Boolean big = y > 3;",
        runner=runner,
    )
    assert [sim.read(f"/M.outputs:{name}") for name in ("y", "m", "big")] == [3, 6, 0]
    sim.step()
    sim.write("/M.inputs:n", 5)
    assert [sim.read(f"/M.outputs:{name}") for name in ("y", "m", "big")] == [5, 10, 1]
    with pytest.raises(lunco.InputError, match="is an integer"):
        sim.write("/M.inputs:n", 2.5)


PARAMETERS = """parameter Real k(min = 0) = 2; parameter Real twice = 2*k;
parameter Integer mode = 1; parameter Real d = 1;
input Real u = d; Real y; Real z;
equation if mode == 1 then y = twice; z = u; else z = 2*u; y = -twice; end if;"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("double inputs:k = 5", (10, 1)),
        ("double inputs:twice = 7", (7, 1)),
        ("int inputs:mode = 2", (-4, 2)),
        ("double inputs:d = 3", (4, 3)),
    ],
)
def test_authored_inputs_set_every_kind_of_parameter(model, line, expected):
    _, name, _, value = line.split()
    for sim in (model(PARAMETERS, line), model(PARAMETERS, values={f"/M.{name}": float(value)})):
        assert (sim.read("/M.outputs:y"), sim.read("/M.outputs:z"), sim.read(f"/M.{name}")) == (*expected, float(value))


def test_a_parameter_outside_its_range_is_refused(model):
    with pytest.raises(lunco.InputError, match="cannot be -1"):
        model(PARAMETERS, "double inputs:k = -1")


PACKAGE = {
    "lib/P/package.mo": 'package P constant Real g = 3; type Volt = Real(unit = "V"); end P;',
    "lib/P/Base.mo": "within P; partial model Base parameter Real k = 1; output P.Volt y; end Base;",
    "lib/P/Twice.mo": "within P; block Twice input Real u; output Real y = 2*u; end Twice;",
    "lib/P/Top.mo": "within P; model Top extends Base(k = 5); Twice part(u = k*g); equation y = part.y; end Top;",
}


def test_packages_extends_and_components(simulate):
    sim = simulate(program("M", "lib/P/Top.mo"), PACKAGE)
    assert (sim.read("/M.outputs:y"), sim.read("/M.outputs:part:u"), sim.ports["/M.outputs:y"].spec.unit) == (
        30,
        15,
        "V",
    )
    user = {"User.mo": "model User extends P.Top(k = 1); end User;"}
    assert simulate(program("M", "User.mo"), PACKAGE | user, libraries=["lib"]).read("/M.outputs:y") == 6
    stray = {"Copy.mo": PACKAGE["lib/P/Top.mo"].replace("k*g", "k")}
    assert simulate(program("M", "Copy.mo"), PACKAGE | stray, libraries=["lib"]).read("/M.outputs:y") == 10


def test_editing_a_file_that_a_model_uses_rebuilds_it(simulate):
    edited = PACKAGE | {"lib/P/Twice.mo": PACKAGE["lib/P/Twice.mo"].replace("2*u", "4*u")}
    assert [simulate(program("M", "lib/P/Top.mo"), files).read("/M.outputs:y") for files in (PACKAGE, edited)] == [
        30,
        60,
    ]


def test_a_class_is_chosen_by_its_sub_identifier(simulate):
    files = {"Two.mo": "package Two model A Real y = 1; end A; model B Real y = 2; end B; end Two;"}
    prims = program("A", "Two.mo") + program("B", "Two.mo", 'uniform token info:sourceAsset:subIdentifier = "Two.B"')
    assert simulate(prims, files).read_ports() == {"/A.outputs:y": 1, "/B.outputs:y": 2}


def test_the_description_is_valid_and_text_stays_text(model, tmp_path):
    nasty = '*/ \\" <b>&%s\\\\ ??/ é'
    sim = model(
        f'parameter Real k = 1 "{nasty}"; input Real u; output Real y = k*u; Real x; '
        f'equation der(x) = 1; assert(x < 0.5, "{nasty}");'
    )
    plain = '*/ " <b>&%s\\ ??/ é'
    assert sim.ports["/M.inputs:k"].spec.description == plain
    with pytest.raises(lunco.RunError) as caught:
        sim.run(1)
    assert f"M.mo:2: {plain}" in str(caught.value)
    description = read_model_description(translate(Source(tmp_path / "M.mo")).folder)
    assert validate_model_description(description) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Real x(start = 1); equation der(x) = x^2;", "/M: x or its derivative is not finite beyond t = 1"),
        ("Real x(start = 0.5); equation der(x) = if x > 0 then -1 else 1;", "chatters at t = 0.5"),
    ],
)
def test_a_model_that_cannot_be_integrated_stops_the_run(model, runner, text, said):
    with pytest.raises(lunco.RunError, match=said):
        model(text, runner=runner).run(2)


def test_restore_brings_back_the_models_state(model):
    sim = model("Real y(start = 1); Real v; equation der(y) = v; der(v) = -y;")
    sim.run(1)
    saved = sim.snapshot()
    sim.run(5)
    sim.restore(saved)
    sim.run(1)
    assert sim.read("/M.outputs:y") == pytest.approx(math.cos(2))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Real x\nequation x = 1;", "M.mo:2: Modelica syntax error"),
        ("Real x;\nequation\nx = q;", "M.mo:4: M: unresolved component reference: 'q'"),
        ("Real x; Real y;\nequation der(x) = y;", "M.mo:1: M: the model is unbalanced"),
        ("Real x;\nequation\nx = delay(time, 1.5);", "M.mo:4: not supported: `delay`"),
        ("Real x; Real y;\nequation\nx = time; x + 1 = 2*time;", "no equation gives y"),
    ],
)
def test_refusals_have_a_file_a_line_and_a_reason(model, text, said):
    with pytest.raises(lunco.InputError) as caught:
        model(text)
    assert said in str(caught.value)
