"""NVIDIA's FMI schema for USD."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from lunco.simulation import assemble
from tests.helpers import at, body, gravity, prim, warnings_of, wire
from tests.ssp.systems import binding, component, connection, connector, ssp, system, value
from tests.test_docs import blocks


def mapping(way, variable, attribute, select=(0, 0)):
    lines = {"direction": way, "fmuAttribute": variable, "usdAttribute": attribute}
    return [*(f'token fmi:{key} = "{text}"' for key, text in lines.items()), f"int2 fmi:usdMapping = {select}"]


def to(targets, *mappings, extra=""):
    listed = ", ".join(f"<{each}>" for each in targets.split())
    children = (prim("FmuMapping", f"M{n}", *mapping(*each)) for n, each in enumerate(mappings))
    return [f"rel fmi:targets = [{listed}]", extra, *children]


def fmu(name, file, *connections, extra=""):
    kind = "ssp" if file.endswith(".ssp") else "fmu"
    children = (prim("FmuConnection", f"C{n}", *lines) for n, lines in enumerate(connections))
    return prim(f"{kind.title()}Instance", name, f"asset fmi:{kind} = @{file}@", extra, *children)


def test_a_spring_through_the_physx_routes_in_centimetres_and_grams(simulate):
    """4 kg at 16 N/m, which are 4000 g and 16000 g/s², swing at 2 rad/s."""
    spring = to("/Ball", ("input", "u", "physx:position", (2, 1)), ("output", "y", "physx:force", (2, 1)))
    gauge = fmu("Gauge", "Scale.fmu", to("/Ball", ("input", "u", "physx:velocity", (2, 1))))
    inside = fmu("Spring", "Scale.fmu", spring, extra="double inputs:k = -16000")
    prims = gravity(0) + body("Sphere", "Ball", at((0, 0, 50)), "float physics:mass = 4000", inside) + gauge
    sim = simulate(prims, metadata={"metersPerUnit": 0.01, "kilogramsPerUnit": 0.001}, dt=0.001, trust_fmus=True)
    sim.run(0.5)
    assert sim.read("/Ball.outputs:position_z") == pytest.approx(0.5 * math.cos(1), rel=5e-3)
    assert sim.read("/Gauge.inputs:u") == pytest.approx(-100 * math.sin(1), rel=5e-3)
    assert warnings_of(sim) == ""


def test_attributes_relay_between_models_and_systems(simulate):
    ends = [connector("in put", "input"), connector("g", "parameter"), connector("y", "output")]
    links = [connection(*each) for each in (("in put", "A/u"), ("g", "A/k"), ("A/y", "y"))]
    inner = component("A", "Scale.fmu", parameters="k")
    ssp(system("P", inner, connectors=ends, bindings=[binding(value("g", 2))], connections=links))
    shutil.copy("Scale.fmu", "Scale.fmu3")
    samples = ("double sim:u.timeSamples = {0: 0, 60: 3}", "int sim:n.timeSamples = {0: 1, 31: 2}")
    desk = prim("Scope", "Desk", *samples, "double3 sim:v = (1, 2, 3)", "float gain = 10")
    second = to("/Desk", ("input", "in put", "sim:v", (1, 1)), ("input", "g", "gain"), ("output", "y", "sim:out"))
    first = to("/Desk", ("input", "u", "sim:u"), ("output", "y", "sim:v", (1, 1)))
    arrays = to("/Desk", ("input", "v", "sim:v", (1, 2)), ("input", "gear", "sim:n"))
    off = to("/Desk", ("output", "w", "sim:v", (0, 2)), extra="bool fmi:enabled = 0")
    prims = fmu("A", "plant.ssp", second) + fmu("B", "Scale.fmu3", first) + fmu("C", "Rig.fmu", arrays, off)
    prims += fmu("Off", "Missing.fmu", first, extra="bool fmi:enabled = 0")
    sim = simulate(desk + prims, metadata={"timeCodesPerSecond": 60}, trust_fmus=True)
    sim.step(30)
    assert (sim.read("/Desk.outputs:usd:sim:out"), sim.read("/C.inputs:v")) == (pytest.approx(30), (3, 3))
    assert sim.read("/C.inputs:gear") == 1
    sim.step(1)
    assert (sim.read("/C.inputs:gear"), warnings_of(sim)) == (2, "")


def test_transforms_and_lights_look_as_if_they_were_authored_so(stage):
    def scene(x, extra=""):
        lamp = prim("SphereLight", "Lamp", f"float inputs:intensity = {x}", "float inputs:exposure = 2")
        cubes = "".join(prim("Cube", name, at((1, x, 3), (10, 20, x), (x, 1, 1))) for name in "AB")
        twin = assemble(stage(lamp + cubes + extra, metersPerUnit=0.01), trust_fmus=True, probe=False)
        slots = (engine := twin.start()).settled().copy()
        engine.close()
        nodes = [n for n, node in enumerate(twin.sinks.scene.nodes) if node.path in ("/A", "/B")]
        return np.append(
            twin.sinks.world_matrices(slots)[nodes], slots[twin.ports["/Lamp.inputs:light_intensity"].slot]
        )

    ops = [("omni:xform", (13, 1)), ("xformOp:rotateXYZ", (2, 1)), ("xformOp:scale", (0, 1))]
    shapes, lamp = to("/A /B", *(("output", "y", *op) for op in ops)), to("/Lamp", ("output", "y", "inputs:intensity"))
    assert scene(5, fmu("F", "Scale.fmu", shapes, lamp, extra="double inputs:u = 15")) == pytest.approx(scene(30))


@pytest.mark.parametrize(("target", "port"), [("Position", "angle"), ("Velocity", "velocity")])
def test_a_drives_targets_are_in_degrees(simulate, target, port):
    gains = (
        f"float drive:angular:physics:stiffness = {100 * (port == 'angle')}\nfloat drive:angular:physics:damping = 5"
    )
    joint = prim("PhysicsRevoluteJoint", "J", "rel physics:body1 = </W>", gains, apis=["PhysicsDriveAPI:angular"])
    motor = to("/J", ("output", "y", f"drive:angular:physics:target{target}"))
    prims = gravity(0) + body("Sphere", "W", "float physics:mass = 1") + joint
    sim = simulate(prims + fmu("F", "Scale.fmu", motor, extra="double inputs:u = 45"), trust_fmus=True)
    sim.run(1)
    assert sim.read(f"/J.outputs:{port}") == pytest.approx(math.pi / 2, rel=1e-4)
    assert ("degrees a second" in warnings_of(sim)) == (port == "velocity")


def test_a_variable_that_is_mapped_both_ways_starts_from_the_attribute(stage):
    ways = to("/A", *((way, "x", "xformOp:translate", (1, 1)) for way in ("input", "output")))
    twin = assemble(stage(prim("Cube", "A", at((0, 7, 0))) + fmu("F", "Typed.fmu", ways)), probe=False)
    twin.stage.diagnostics.raise_errors()
    assert twin.ports.initial(twin.ports["/F.inputs:x"]) == (7,)
    assert [(w.sources[0].address, w.sink.address) for w in twin.wiring.connections] == [
        ("/F.outputs:x", "/A.inputs:translation_y")
    ]


def test_luncos_own_ports_and_a_spawned_copy(simulate):
    own = to("/Part/G", ("input", "u", "inputs:thrust"), ("output", "y", "inputs:back"))
    gate = prim("Scope", "G", "double inputs:thrust = 4", wire("outputs:back", "/Part/G.inputs:back"))
    sim = simulate(prim("Xform", "Part", gate, fmu("F", "Scale.fmu", own)), trust_fmus=True)
    sim.spawn("/Copy", "/Part")
    sim.write("/Copy/G.inputs:thrust", 5)
    assert [sim.read(f"/{name}/G.outputs:back") for name in ("Part", "Copy")] == [8, 10]


def test_another_unit_is_warned_of_until_a_factor_is_authored(simulate):
    rig = fmu("F", "Rig.fmu", to("/A", ("output", "km", "xformOp:translate", (0, 1))))
    sim = simulate(prim("Cube", "A") + rig, trust_fmus=True)
    assert sim.read("/A.inputs:translation_x") == 2 and "/A.lunco:factor:translation_x = 1000" in warnings_of(sim)
    sim = simulate(prim("Cube", "A", "double lunco:factor:translation_x = 1000") + rig, trust_fmus=True)
    assert (sim.read("/A.inputs:translation_x"), warnings_of(sim)) == (2000, "")


@pytest.mark.parametrize(
    ("connection", "said"),
    [
        (to("/A", ("output", "z", "sim:v")), "no number 'z' that can be read"),
        (to("/A", ("out", "y", "sim:v")), "is 'out'"),
        (to("/A", ("output", "y", "xformOp:translate")), "has 3 numbers, and y has 1"),
        (to("/A", ("output", "y", "xformOp:translate", (3, 1))), "selects (3, 1)"),
        (to("/A", ("output", "y", "omni:xform", (0, 1))), "/A.omni:xform[0] has no port"),
        (to("/A", ("output", "y", "size")), "/A.size has no port"),
        (to("/A", ("output", "y", "visibility")), "is a token"),
        (to("/A", ("output", "y", "physx:force", (0, 1))), "is no rigid body"),
        (to("/A", ("output", "y", "sim:v"), ("output", "k", "sim:v")), "as /F/C0/M0 does"),
        (to("/A", ("input", "u", "sensor:presence")), "overlap query"),
        (to("/A", ("input", "u", "sim:typo")), "has no value"),
        (to("/A /B", ("input", "u", "size")), "from 2 targets"),
        (to("/B", ("input", "u", "xformOp:translate", (0, 1))), "read physx:position"),
        (to("/B", ("input", "k", "physx:position", (0, 1))), "is set only at the start"),
        (to("/B", ("output", "y", "physx:torque")), "physx:torque has no port"),
        (to("/B", ("output", "y", "xformOp:translate", (0, 1))), "would move /B"),
    ],
)
def test_what_has_no_counterpart_is_refused_at_its_mapping(refused, connection, said):
    error = refused(gravity(0) + prim("Cube", "A", at()) + body("Cube", "B", at()) + fmu("F", "Scale.fmu", connection))
    line = Path("stage.usda").read_text().splitlines()[int(error.split(":")[2]) - 1]
    assert said in error and ("FmuMapping" in line or "fmi:" in line)


def test_the_manuals_stage_is_explained_and_packed(stage, cli):
    name = stage(blocks("docs/other_tools/ovfmi.md", "usda")[0] + prim("Cube", "Cabin"))
    line = Path(name).read_text().splitlines().index('        def FmuMapping "Height"') + 1
    assert f"wire in stage.usda:{line}" in cli("why", name, "/Cabin.inputs:translation_y", "--trust-fmus").out
    assert cli("pack", name, "-o", "lift.lunco").status == 0
    Path("Lag.fmu").unlink()
    assert f"{math.exp(-1):.4f}"[:5] in cli("ports", "lift.lunco", "/Cabin", "--at", 1, "--trust-fmus").out
