"""The second compiler. Most of these need `omc`, and one the Modelica Standard Library."""

import socket
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import lunco
from lunco.modelica import Source, search_path, translate_with
from lunco.modelica.front.library import Library
from lunco.modelica.omc import find_omc
from tests.fmi.test_networks import network, part
from tests.helpers import ROOT, program, trace, warnings_of, wire

needs_omc = pytest.mark.skipif(not find_omc(), reason="OpenModelica's omc is not found")
needs_library = pytest.mark.skipif(
    not Library([], search_path([], [])).locate("Modelica"), reason="the Modelica Standard Library is not found"
)
TIED = "model M Real x, y, f;\nequation der(x) = f + 1; der(y) = -f;\nx = y; end M;"
FORCED = 'token lunco:program:compiler = "openmodelica"'


@pytest.fixture
def fake_omc(tmp_path, monkeypatch):
    """Installs a shell script as omc. With none, there is no omc."""

    def install(script=None):
        monkeypatch.setenv("OPENMODELICAHOME", str(tmp_path / "om"))
        if script:
            (tmp_path / "om/bin").mkdir(parents=True)
            (tmp_path / "om/bin/omc").write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "om/bin/omc").chmod(0o755)

    return install


def test_without_omc_the_message_says_how_to_get_it(fake_omc, refused, cli):
    fake_omc()
    said = refused(program("M", "M.mo"), {"M.mo": TIED})
    assert "M.mo:3" in said and "index is above 1" in said and "conda-forge omcompiler" in said
    assert "omc is not found" in refused(program("G", "Gain.mo", FORCED))
    assert "OPENMODELICAHOME" in cli("fmu", "build", "M.mo", "-o", "M.fmu").err


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("model M Real x end M;", "", "syntax error"),
        ("model M Real x, y; equation x = 1; end M;", "", "unbalanced"),
        (TIED, 'token lunco:program:compiler = "lunco"', 'Choose the compiler "auto"'),
        (TIED, 'token lunco:program:compiler = "omc"', "is 'omc'"),
    ],
)
def test_omc_is_not_asked_about_mistakes_or_against_the_prims_will(fake_omc, refused, tmp_path, text, line, said):
    fake_omc(f"touch {tmp_path}/asked")
    assert said in refused(program("M", "M.mo", line), {"M.mo": text})
    assert not (tmp_path / "asked").exists()


def test_its_errors_have_a_file_and_a_line(fake_omc, refused, tmp_path):
    fake_omc(f"printf '[{tmp_path}/M.mo:2:1-2:9:writable] Error: Too\\nhard.\\nWarning: Noise.\\n' > messages")
    said = refused(program("M", "M.mo"), {"M.mo": TIED})
    assert "error: M.mo:2: OpenModelica: Too\nhard." in said and "index is above 1" in said and "Noise" not in said


def test_its_crash_is_reported(fake_omc, refused):
    fake_omc("echo out of memory >&2; exit 7")
    assert "OpenModelica failed: out of memory\n\nIt ended with status 7" in refused(program("G", "Gain.mo", FORCED))


def test_members_of_a_network_must_agree(refused):
    other = part("R", "Electrical/Resistor", 'token lunco:program:compiler = "lunco"', p="G.p")
    assert "another member" in refused(network(part("G", "Electrical/Ground", FORCED), other))


@needs_omc
def test_a_missing_library_is_an_error_and_is_not_downloaded(stage, cli, monkeypatch):
    folder = 'a"); system("touch run"); \\ é'
    text = 'model M\n  Absent.Part p;\n  annotation(uses(Absent(version = "1.0.0")));\nend M;'
    path = stage(program("M", "M.mo", FORCED), {"M.mo": text, f"{folder}/Near.mo": "package Near end Near;"})
    Path("M.mo").write_text(text.replace("Part p;", "Part p; import Near;"))
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        done = cli("check", path, "--library", folder)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert done.status == 2 and "M.mo:2: OpenModelica: Class Absent.Part not found" in done.err


@needs_omc
def test_external_c_input_defaults_and_structural_parameters(simulate, cli):
    text = """model M
      function triple input Real x; output Real y;
        external "C" annotation(Include = "#include \\"triple.c\\""); end triple;
      type Mode = enumeration(low, high);
      parameter Integer n = 2;
      parameter Real k[n] = {i*n for i in 1:n}, base = 1, twice = 2*base, free = 1;
      parameter Mode mode = Mode.low annotation(Evaluate = true);
      input Real u = twice + 0.5, v = 0.25;
      input Boolean on = true;
      input Real pair[2] = {1, 2};
      output Real y = triple(u) + (if on and mode == Mode.high then v else 0), total = free*sum(k);
    end M;"""
    files = {"M.mo": text, "Resources/Include/triple.c": "double triple(double x) { return 3 * x; }"}
    values = (f"double inputs:{each}" for each in ("n = 3", "k_2 = 100", "base = 2", "mode = 2", "free = 2"))
    sim = simulate(program("M", "M.mo", *values), files)
    assert (sim.read("/M.outputs:y"), sim.read("/M.outputs:total")) == (3 * 4.5 + 0.25, 2 * (3 + 100 + 9))
    sim.write("/M.inputs:u", 1)
    assert sim.read("/M.outputs:y") == 3.25
    assert "note: M.mo: is compiled by OpenModelica" in warnings_of(sim) and "input 'pair'" in warnings_of(sim)
    before = cli("check", "stage.usda")
    Path("M.mo").write_text(text.replace("free = 1", "freed = 1").replace("free*", "freed*"))
    assert (before.status, cli("check", "stage.usda").status) == (0, 2)


@needs_omc
def test_a_changed_data_file_is_packed_afresh(tmp_path):
    (tmp_path / "M.mo").write_text("""model M
      function read input String file; output Real y; external "C"; end read;
      Real y = time*read(OpenModelica.Scripting.uriToFilename("modelica://M/data.txt"));
    end M;""")
    for text in ("1", "2"):
        Path("data.txt").write_text(text)
        folder = translate_with("openmodelica", Source(tmp_path / "M.mo")).folder
        assert [file.read_text() for file in folder.rglob("data.txt")] == [text]


@needs_omc
def test_a_network_of_a_higher_index(simulate):
    """Two capacitors in parallel charge through a resistor, from a source that their voltage turns down."""
    feedback = wire("setpoint", "/Net/A.outputs:voltage"), "double lunco:factor:setpoint = -1"
    fine = "double lunco:program:tolerance = 1e-11"
    members = (
        part("G", "Electrical/Ground", fine),
        part("V", "Electrical/VoltageSource", fine, *feedback, "double lunco:offset:setpoint = 10", n="G.p"),
        part("W", "Electrical/VoltageSource", fine, "double inputs:setpoint = 2", n="V.p"),
        part("R", "Electrical/Resistor", fine, "double inputs:resistance = 100", p="W.p"),
        part("A", "Electrical/Capacitor", fine, "double inputs:capacitance = 0.002", p="R.n", n="G.p"),
        part("B", "Electrical/Capacitor", fine, "double inputs:capacitance = 0.003", p="R.n", n="G.p"),
    )
    sim = simulate(network(*members))
    times, voltage = trace(sim, ["/Net/B.outputs:voltage"], 1)
    assert voltage == pytest.approx(6 * (1 - np.exp(-2 * times / 0.5)), abs=1e-6)


@needs_omc
@needs_library
def test_the_multibody_pendulum_follows_lagranges_equation():
    mass, length, gravity, damping = 2, 0.8, 1.62, 0.1

    def rates(_, state, torque):
        moment = torque - damping * state[1] - mass * gravity * length / 2 * np.sin(state[0])
        return np.array([state[1], moment / (mass * length**2 / 3)])

    with lunco.open(ROOT / "stages/openmodelica/pendulum.usda") as sim:
        times, angle, load = trace(sim, ["/Pendulum.outputs:angle", "/Pendulum.outputs:load"], 6)
    exact = {"rtol": 1e-12, "atol": 1e-12, "method": "DOP853", "dense_output": True}
    free = solve_ivp(rates, (0, 2), [2, 0], args=[0], **exact)
    driven = solve_ivp(rates, (2, 6), free.y[:, -1], args=[0.5], **exact)
    late = times > 2 - 1e-9
    state = np.where(late, driven.sol(times), free.sol(times))
    speed, acceleration = rates(0, state, 0.5 * late)
    along = gravity * np.cos(state[0]) + speed**2 * length / 2
    across = gravity * np.sin(state[0]) + acceleration * length / 2
    assert angle == pytest.approx(state[0], abs=1e-6)
    assert load == pytest.approx(mass * np.hypot(along, across), abs=1e-6)
