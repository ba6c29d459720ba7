"""What a tick costs when the models cost next to nothing: FMU calls, wires, and the way in from Python."""

from __future__ import annotations

import ctypes
import importlib.util
import itertools
import math
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import fmpy
import numpy as np
from fmpy.container_fmu.cli import create_container_fmu
from fmpy.container_fmu.config import Component, Configuration, Connection
from fmpy.model_description import CoSimulation, ModelDescription, ModelVariable, Unknown

import lunco
from lunco.cli import main
from lunco.graph import INCLUDE
from lunco.graph.connection import Strand
from lunco.graph.routines import move_wires
from lunco.graph.tape import Frame, KernelTape
from lunco.native import PLATFORM, compile_library, fmpy_folder, load_library
from tools.benchmarks.models import stage
from tools.benchmarks.timing import show

LINKS, TICKS, DT = 100, 64, 1 / 64  # a step that every peer's clock holds exactly
_TURNS = 60
_FMI2 = """<fmiModelDescription fmiVersion="2.0" modelName="gain" guid="gain"><CoSimulation modelIdentifier="gain"/>
<ModelVariables>
<ScalarVariable name="u" valueReference="0" causality="input"><Real start="1"/></ScalarVariable>
<ScalarVariable name="y" valueReference="1" causality="output"><Real/></ScalarVariable>
</ModelVariables><ModelStructure><Outputs><Unknown index="2"/></Outputs></ModelStructure></fmiModelDescription>"""

#: Each call runs on for the same number of ticks, and gives the last output.
Turn = Callable[[], float]


def _race(turns: Mapping[str, Turn]) -> tuple[dict[str, float], dict[str, float]]:
    """In many short turns, so that a busy machine slows all alike. Gives the best time of each, and its last result."""
    best, results = dict.fromkeys(turns, math.inf), {}
    for _, (name, turn) in itertools.product(range(_TURNS), turns.items()):
        start = time.perf_counter()
        results[name] = turn()
        best[name] = min(best[name], time.perf_counter() - start)
    return best, results


def _build_gain() -> tuple[str, int, int]:
    """Its folder, and the value references of its input and output."""
    Path("Gain.mo").write_text("model Gain input Real u = 1; output Real y = 1.01*u + time; end Gain;")
    assert main(["fmu", "build", "Gain.mo", "-o", "Gain.fmu"]) == 0
    folder = fmpy.extract("Gain.fmu", tempfile.mkdtemp(dir=Path.cwd()))  # never over a binary that is loaded
    references = {each.name: each.valueReference for each in fmpy.read_model_description(folder).modelVariables}
    return folder, references["u"], references["y"]


def _instances(folder: str, count: int) -> list[Any]:
    description = fmpy.read_model_description(folder)
    instances = [fmpy.instantiate_fmu(folder, description, "CoSimulation") for _ in range(count)]
    for fmu in instances:
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
    return instances


def _spans(ticks: int) -> Iterator[range]:
    return (range(first, first + ticks) for first in itertools.count(0, ticks))


def _python_loop(folder: str, u: int, y: int, links: int, ticks: int) -> Turn:
    instances, spans, inputs, outputs = _instances(folder, links), _spans(ticks), [u], [y]

    def turn() -> float:
        for tick in next(spans):
            value = [1.0]
            for fmu in instances:
                fmu.doStep(tick * DT, DT)
                fmu.setFloat64(inputs, value)
                value = fmu.getFloat64(outputs)
        return value[0]

    return turn


def _c_loop(folder: str, u: int, y: int) -> Turn:
    run = load_library(Path(__file__).with_name("chain.c"), (INCLUDE, fmpy_folder() / "c-code")).run_chain
    run.restype, run.argtypes = ctypes.c_double, [*[ctypes.c_void_p] * 4, ctypes.c_double, *[ctypes.c_int] * 5]
    instances, spans = _instances(folder, LINKS), _spans(TICKS)
    handles = (ctypes.c_void_p * LINKS)(*(fmu.component for fmu in instances))

    def turn() -> float:
        dll, span = instances[0].dll, next(spans)
        return run(
            dll.fmi3DoStep, dll.fmi3SetFloat64, dll.fmi3GetFloat64, handles, DT, LINKS, span.start, span.stop, u, y
        )

    return turn


def _container() -> Turn:
    inner = fmpy.read_model_description("Gain.fmu")
    u, y = (next(each for each in inner.modelVariables if each.name == name) for name in "uy")
    parts = [Component(f"G{n}", Path("Gain.fmu").resolve(), inner) for n in range(LINKS)]
    clock = ModelVariable(name="time", type="Float64", causality="independent", variability="continuous")
    last = ModelVariable(name="y", type="Float64", causality="output", variability="continuous")
    outer = ModelDescription(
        fmiVersion="3.0",
        modelName="Chain",
        instantiationToken="chain",
        coSimulation=CoSimulation(fixedInternalStepSize=DT),
        modelVariables=[clock, last],
        outputs=[Unknown(variable=last)],
        initialUnknowns=[Unknown(variable=last)],
    )
    connections = [Connection(a, [y], b, [u]) for a, b in itertools.pairwise(parts)]
    (folder := Path("Chain").resolve()).mkdir()
    create_container_fmu(
        Configuration(False, outer, parts, connections, {last: [(parts[-1], y)]}), folder, Path("C.fmu")
    )
    (fmu,), spans = _instances(str(folder), 1), _spans(TICKS)

    def turn() -> float:
        fmu.doStep(next(spans).start * DT, TICKS * DT)
        return fmu.getFloat64([last.valueReference])[0]

    return turn


def _libcosim() -> Turn:
    """It reads only FMI 2, so it gets the same equation in a few lines of C."""
    from libcosimpy.CosimExecution import CosimExecution
    from libcosimpy.CosimLogging import CosimLogLevel, log_output_level
    from libcosimpy.CosimObserver import CosimObserver
    from libcosimpy.CosimSlave import CosimLocalSlave

    compile_library([Path(__file__).with_name("gain.c")], Path("gain.so"), [INCLUDE])
    with zipfile.ZipFile("gain2.fmu", "w") as archive:
        archive.writestr("modelDescription.xml", _FMI2)
        archive.write("gain.so", "binaries/linux64/gain.so")
    log_output_level(CosimLogLevel.ERROR)
    execution, observer = CosimExecution.from_step_size(round(DT * 1e9)), CosimObserver.create_last_value()
    slaves = [execution.add_local_slave(CosimLocalSlave("gain2.fmu", f"G{n}")) for n in range(LINKS)]
    for source, sink in itertools.pairwise(slaves):
        execution.connect_real_variables(source, 1, sink, 0)
    execution.add_observer(observer)

    def turn() -> float:
        assert execution.step(TICKS)
        return observer.last_real_values(slaves[-1], [1])[0]

    return turn


def chain() -> None:
    """A chain of gains. libcosim delivers each link one tick late, and the others on the same tick."""
    folder, u, y = _build_gain()
    names = [f"G{n:02}" for n in range(LINKS)]
    wires = ["", *(f"double inputs:u.connect = </{name}.outputs:y>" for name in names[:-1])]
    prompt = {"a bare C loop": _c_loop(folder, u, y), "FMPy's loop": _python_loop(folder, u, y, LINKS, TICKS)}
    prompt["FMPy's container FMU"], late = _container(), {}
    if PLATFORM == "x86_64-linux" and importlib.util.find_spec("libcosimpy"):
        late["libcosim"] = _libcosim()
    else:
        print("chain: libcosim is skipped, since it needs Linux and libcosimpy, from the bench extra")
    with lunco.open(stage(dict.fromkeys(names, "Gain.fmu"), *wires), dt=DT, trust_fmus=True) as sim:

        def ours() -> float:
            sim.step(TICKS)
            return sim.read(f"/{names[-1]}.outputs:y")

        best, results = _race({"lunco": ours, **prompt, **late})
    for name, result in results.items():
        times = _TURNS * TICKS * DT - np.arange(LINKS) * DT * (name in late)
        assert math.isclose(result, 1.01**LINKS + times @ 1.01 ** np.arange(LINKS), rel_tol=1e-12), (name, result)
    for name in (*prompt, *late):
        show("chain, a step of one FMU", best["lunco"] / TICKS / LINKS, name, best[name] / TICKS / LINKS)


def wires() -> None:
    """100,000 wires with a factor each, between slots in a random order."""
    count, passes, random = 100_000, 5, np.random.default_rng(0)
    sources, sinks = random.permutation(2 * count).reshape(2, count)
    factors, slots = random.normal(size=count), random.normal(size=2 * count)
    frame = Frame(slots.copy(), DT)
    strands = map(Strand, sinks.tolist(), zip(sources.tolist()), factors.tolist())
    tape = KernelTape([move_wires(list(strands))], frame)

    def ours() -> float:
        tape.run(passes)
        return frame.slots[sinks[-1]]

    def theirs() -> float:
        for _ in range(passes):
            slots[sinks] = slots[sources] * factors
        return slots[sinks[-1]]

    best, _ = _race({"lunco": ours, "NumPy": theirs})
    assert np.array_equal(frame.slots, slots)
    show("wires", best["lunco"] / passes, "NumPy's gather, multiply and scatter", best["NumPy"] / passes)


def step() -> None:
    """One FMU, driven tick by tick from Python."""
    (folder, u, y), ticks = _build_gain(), 200

    def ours(sim: lunco.Simulation, writing: bool) -> Turn:
        def turn() -> float:
            for _ in range(ticks):
                if writing:
                    sim.write("/G.inputs:u", 1.0)
                sim.step()
                value = sim.read("/G.outputs:y")
            return value

        return turn

    path = stage({"G": "Gain.fmu"})
    with lunco.open(path, dt=DT, trust_fmus=True) as one, lunco.open(path, dt=DT, trust_fmus=True) as other:
        turns = {"step and read": ours(one, False), "write, step and read": ours(other, True)}
        best, results = _race({**turns, "FMPy": _python_loop(folder, u, y, 1, ticks)})
    assert set(results.values()) == {1.01 + _TURNS * ticks * DT}
    for name in turns:
        show(name, best[name] / ticks, "FMPy's set, step and get", best["FMPy"] / ticks)
