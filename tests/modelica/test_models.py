import math

import pytest
from fmpy.model_description import read_model_description
from fmpy.validation import validate_model_description

import lunco
from lunco.modelica import Source, translate
from lunco.simulation import assemble
from tests.helpers import program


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
        ("Real x(start = 1); equation der(x) = x^2;", "/M: x or its derivative is not finite beyond t = (1|0.9999)"),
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


def test_a_parameter_is_compiled_in_only_if_it_is_structural(stage):
    text = "model M parameter Integer n = 2; parameter Real k = 1; Real y = sum(k*i for i in 1:n); end M;"
    path, built = stage(program("M", "M.mo"), {"M.mo": text}), set()
    for name, value, expected in (("k", 1, 3), ("k", 5, 15), ("n", 4, 10)):
        twin = assemble(path, values={f"/M.inputs:{name}": value})
        built.add(twin.participants[0].description.token)
        with lunco.Simulation(twin, twin.start()) as sim:
            assert sim.read("/M.outputs:y") == expected
        assert len(built) == (2 if name == "n" else 1)


def test_every_variable_is_a_port_with_its_unit_description_and_range(model):
    sim = model(
        """input Real u[3](each unit = "N") = {1, 2, 3}; parameter Real k[2] = {1, 1}; Real u_1 = 9;
        Real x(unit = "m", min = -1, max = 4) "Travel"; protected Real hidden[2] = k*u[2]; equation der(x) = u[1];""",
        "double[] inputs:k = [3, 4]",
        "double3 inputs:u = (5, 6, 7)",
    )
    spec = sim.ports["/M.outputs:x"].spec
    assert (spec.unit, spec.description, spec.limits) == ("m", "Travel", (-1, 4))
    assert sim.read("/M.outputs:hidden") == (18, 24) and sim.read("/M.outputs:der_x") == 5
    assert (sim.read("/M.inputs:u[1]"), sim.read("/M.inputs:u_2"), sim.read("/M.outputs:u_1")) == (5, 6, 9)


def test_a_parameter_with_no_value_is_reported(model):
    assert "inputs:a has no value, so it is 0" in str(model("parameter Real a; Real y = a;").diagnostics[0])
    assert not model("parameter Real a; Real y = a;", "double inputs:a = 2").diagnostics


def test_modelicapath_finds_a_versioned_library(simulate, monkeypatch, tmp_path):
    monkeypatch.setenv("MODELICAPATH", str(tmp_path / "elsewhere"))
    files = {name.replace("lib/P", "elsewhere/P 1.2.0"): text for name, text in PACKAGE.items()}
    sim = simulate(program("M", "User.mo"), files | {"User.mo": "model User import P.{Top}; Top top; end User;"})
    assert sim.read("/M.outputs:top:y") == 30
