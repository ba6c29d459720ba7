"""`lunco fmu build`, judged by FMPy alone."""

import subprocess
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

from tests.helpers import ROOT
from tests.modelica.test_accuracy import bouncing

BALL = """model Ball "A ball" parameter Real e(min = 0) = 0.5 "Restitution"; input Real g(unit = "m/s2") = 9.81;
  output Real h(unit = "m", start = 1, fixed = true); output Real weight(unit = "kN") = 2*g; output Integer ticks;
  Real v; constant Real 'a<b>&"c"*/' = 1;
equation
  der(h) = v; der(v) = -g;
  when h < 0 then reinit(v, -e*pre(v)); end when;
  when sample(0.05, 0.3) then ticks = pre(ticks) + 1; end when;
end Ball;"""


@pytest.fixture
def ball(cli):
    Path("Ball.mo").write_text(BALL)
    assert cli("fmu", "build", "Ball.mo", "-o", "Ball.fmu").status == 0
    return str(Path("Ball.fmu").resolve())


@pytest.mark.parametrize("interface", ["CoSimulation", "ModelExchange"])
def test_it_runs_in_fmpy(ball, interface):
    options = {"fmi_type": interface, "output_interval": 0.02, "relative_tolerance": 1e-9, "record_events": False}
    result = fmpy.simulate_fmu(ball, stop_time=2, start_values={"e": 0.8}, **options)
    assert result["h"] == pytest.approx(bouncing(result["time"]), abs=1e-5) and result["ticks"][-1] == 7


def test_it_is_valid_and_declares_units_and_dependencies(ball):
    assert validate_fmu(ball) == []
    description = fmpy.read_model_description(ball)
    needs = {each.variable.name: [source.name for source in each.dependencies] for each in description.outputs}
    assert needs == {"h": ["h"], "weight": ["g"], "ticks": []}
    kilonewton = next(unit.baseUnit for unit in description.unitDefinitions if unit.name == "kN")
    assert (kilonewton.kg, kilonewton.m, kilonewton.s, kilonewton.factor) == (1, 1, -2, pytest.approx(1000))
    assert "'a<b>&\"c\"*/'" in [variable.name for variable in description.modelVariables]


def test_a_serialized_state_continues_in_another_instance(ball):
    description, folder = fmpy.read_model_description(ball), fmpy.extract(ball, Path("unpacked").resolve())
    first, second = (fmpy.instantiate_fmu(folder, description, "CoSimulation") for _ in range(2))
    first.enterInitializationMode()
    first.exitInitializationMode()
    first.doStep(0, 0.5)
    second.setFMUState(second.deserializeFMUState(first.serializeFMUState(first.getFMUState())))
    height = [description.outputs[0].variable.valueReference]
    for instance in (first, second):
        instance.doStep(0.5, 0.2)
    assert first.getFloat64(height) == second.getFloat64(height) != [1]


def test_its_sources_build_with_another_compiler(ball):
    folder = Path(fmpy.extract(ball, Path("unpacked").resolve()))
    (binary,) = folder.glob("binaries/*/*")
    (recipe,) = fmpy.read_model_description(ball).buildConfigurations
    files, headers = recipe.sourceFileSets[0].sourceFiles, Path(fmpy.__file__).with_name("c-code")
    binary.unlink()
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{headers}", *files, "-o", binary, "-lm"], cwd=folder / "sources", check=True
    )
    result = fmpy.simulate_fmu(str(folder), stop_time=0.4, output_interval=0.1)
    assert result["h"] == pytest.approx(1 - 9.81 * np.arange(5) ** 2 / 200)


def test_it_fails_on_a_value_that_is_not_finite(cli):
    Path("M.mo").write_text("model M output Real y = sqrt(0.5 - time); end M;")
    cli("fmu", "build", "M.mo", "-o", "M.fmu")
    with pytest.raises(FMICallException):
        fmpy.simulate_fmu("M.fmu", stop_time=1)


def test_it_cross_compiles(ball, cli):
    assert (
        cli("fmu", "build", "Ball.mo", "--platform", "windows", "--platform", "aarch64-darwin", "-o", ball).status == 0
    )
    with zipfile.ZipFile(ball) as archive:
        windows, mac = (
            archive.read("binaries/x86_64-windows/Ball.dll"),
            archive.read("binaries/aarch64-darwin/Ball.dylib"),
        )
    assert (windows[:2], mac[:4]) == (b"MZ", bytes.fromhex("cffaedfe"))
    assert all(b"fmi3DoStep" in binary and b"fmi3GetClock" in binary for binary in (windows, mac))


@pytest.mark.parametrize(
    "name", ["Propulsion/PlumePhotometry", "Guidance/PoweredDescent", "Control/PID", "Sensors/Sampler"]
)
def test_shipped_models_are_valid_fmus(cli, name):
    assert cli("fmu", "build", ROOT / f"fmus/LunCo/{name}.mo", "-o", "a.fmu").status == 0
    assert validate_fmu("a.fmu") == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("None.mo -o a.fmu", "None.mo: cannot be read"),
        ("Ball.mo -o a.zip", "only .fmu"),
        ("Ball.mo --model Bal -o a.fmu", "Nearest valid names: Ball"),
        ("Ball.mo --platform amiga -o a.fmu", "no such platform"),
    ],
)
def test_bad_input(cli, arguments, said):
    Path("Ball.mo").write_text(BALL)
    done = cli("fmu", "build", *arguments.split())
    assert done.status == 2 and said in done.err and not Path("a.fmu").exists()
