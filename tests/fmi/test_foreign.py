import os
import re
import shutil
import zipfile
from pathlib import Path

import fmpy
import pytest

import lunco
from lunco.modelica import Source, translate
from lunco.native import compile_library, library_suffix
from tests.helpers import program, trace, warnings_of, wire

SOURCE = Path(__file__).with_name("foreign.c")
DESCRIPTIONS = {
    2: """<fmiModelDescription fmiVersion="2.0" modelName="F" guid="{{1}}">
  <CoSimulation modelIdentifier="F" canHandleVariableCommunicationStepSize="true" {}/>
  <ModelVariables>
    <ScalarVariable name="gain.k[1]" valueReference="0" causality="parameter" variability="fixed">
      <Real start="2"/>
    </ScalarVariable>
    <ScalarVariable name="u" valueReference="1" causality="input"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="y" valueReference="2" causality="output"><Real/></ScalarVariable>
    <ScalarVariable name="x" valueReference="3" causality="output"><Real/></ScalarVariable>
  </ModelVariables>
  <ModelStructure><Outputs><Unknown index="3"/><Unknown index="4" dependencies=""/></Outputs></ModelStructure>
</fmiModelDescription>""",
    3: """<fmiModelDescription fmiVersion="3.0" modelName="F" instantiationToken="1">
  <CoSimulation modelIdentifier="F" {}/>
  <ModelVariables>
    <Float64 name="gain.k[1]" valueReference="0" causality="parameter" variability="fixed" start="2"/>
    <Float64 name="u" valueReference="1" causality="input" start="0"/>
    <Float64 name="y" valueReference="2" causality="output"/>
    <Float64 name="x" valueReference="3" causality="output"/>
  </ModelVariables>
  <ModelStructure>
    <Output valueReference="2" dependencies="1"/><Output valueReference="3" dependencies=""/>
  </ModelStructure>
</fmiModelDescription>""",
}


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    folder, built = tmp_path_factory.mktemp("foreign"), {}
    for version in (2, 3):
        header = (Path(fmpy.__file__).with_name("c-code") / f"fmi{version}Functions.h").read_text()
        rest = [name for name in re.findall(r"_Export \w+\s+(fmi\w+);", header) if name + "(" not in SOURCE.read_text()]
        file = folder / f"fmi{version}.c"
        file.write_text(
            f"#define FMI {version}\n{SOURCE.read_text()}" + "".join(f"int {n}(void) {{ return 0; }}\n" for n in rest)
        )
        built[version] = file.with_suffix(library_suffix())
        compile_library([file], built[version])
    return built


@pytest.fixture
def foreign(binaries):
    """Writes F.fmu, and gives a stage on which a clock that starts at 1 drives it."""

    def write(version, capabilities="", platform=None):
        platform = platform or (fmpy.platform if version == 2 else fmpy.platform_tuple)
        with zipfile.ZipFile("F.fmu", "w") as archive:
            archive.writestr("modelDescription.xml", DESCRIPTIONS[version].format(capabilities))
            archive.write(binaries[version], f"binaries/{platform}/F{library_suffix()}")
        inputs = wire("u", "/C.outputs:y"), "double lunco:offset:u = 1", "double inputs:gain:k_1 = 3"
        return program("F", "F.fmu", *inputs) + program("C", "Clock.mo")

    return write


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize(("version", "capability"), [(2, 'canGetAndSetFMUstate="true"'), (3, 'hasEventMode="true"')])
def test_rollback_or_event_mode_delivers_on_the_same_tick(simulate, foreign, version, capability, trusted):
    sim = simulate(foreign(version, capability), trust_fmus=trusted)
    times, y, x = trace(sim, ["/F.outputs:y", "/F.outputs:x"], 0.5)
    assert y == pytest.approx(3 * (1 + times)) and not sim.diagnostics
    assert x == pytest.approx(times + times * (times - sim.dt) / 2, abs=1e-9)


def test_an_fmu_with_neither_costs_a_tick_and_says_so(simulate, foreign):
    sim = simulate(foreign(2))
    assert "costs one tick of delay on y" in warnings_of(sim)
    times, y = trace(sim, ["/F.outputs:y"], 0.1)
    assert y == pytest.approx([3, *(3 * (1 + times[:-1]))])
    with pytest.raises(lunco.RunError, match="/F: this FMU cannot save its state"):
        sim.snapshot()


def test_a_crash_stays_in_the_worker(simulate, foreign):
    sim = simulate(foreign(2))
    sim.step(3)
    sim.write("/F.inputs:u", 666)
    with pytest.raises(lunco.RunError, match=r"/F: the FMU crashed .*SIGABRT in its step from t = 0.05 s, at tick 4"):
        sim.step()


def test_closing_leaves_no_worker_or_descriptor(stage, foreign):
    path, counts = stage(foreign(2)), []
    for _ in range(2):
        with lunco.open(path) as sim:
            sim.step()
        counts.append(len(list(Path("/dev/fd").iterdir())))
    assert counts[0] == counts[1]
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_check_loads_no_binary(stage, cli, foreign):
    path = stage(foreign(2, 'canGetAndSetFMUstate="true"'))
    with zipfile.ZipFile("F.fmu") as archive:
        entries = {name: archive.read(name) if name.endswith("xml") else b"junk" for name in archive.namelist()}
    with zipfile.ZipFile("F.fmu", "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    assert cli("check", path, "--strict").status == 0
    assert "/F: its binary, or a library that it needs, cannot be loaded" in cli("ports", path).err


def test_an_fmu_that_lunco_built_runs_in_fmpy_alone_and_as_a_file(stage, tmp_path):
    path = stage(program("S", "Sum.fmu", "double inputs:u = 3"))
    Path(shutil.make_archive("Sum", "zip", translate(Source(tmp_path / "Sum.mo")).compile())).rename("Sum.fmu")
    assert fmpy.simulate_fmu("Sum.fmu", stop_time=2, start_values={"u": 3})["y"][-1] == pytest.approx(6)
    with lunco.open(path) as sim:
        sim.run(1)
        saved = sim.snapshot()
        sim.run(4)
        sim.restore(saved)
        sim.run(1)
        assert sim.read("/S.outputs:y") == pytest.approx(6)


def test_unusable_archives_are_refused(refused, foreign):
    assert "it has win32" in refused(foreign(2, platform="win32"))
    prims = foreign(2)
    with zipfile.ZipFile("F.fmu", "a") as archive:
        archive.writestr("../outside", "")
    assert "outside its own folder" in refused(prims)
    assert "cannot be unpacked" in refused(prims, {"F.fmu": "not a zip"})
