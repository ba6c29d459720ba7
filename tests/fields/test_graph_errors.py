"""What is wrong with an update graph is said once, at its place."""

from pathlib import Path

import pytest

from lunco.simulation.twin import assemble
from tests.fields.graph_kit import function, graph, graph_step, node, running, wired
from tests.fields.kit import simulation, texture
from tests.helpers import prim, wire

ONE = node("A", "ND_constant_float", value=1)
LOOP = "float inputs:accumulator\nint lunco:loop:count = "


def nested(depth, *lines):
    inner = ONE
    for _ in range(depth):
        inner = graph("A", "A", *lines, inner, width=1)
    return inner


def add(**inputs):
    return node("A", "ND_add_float", **inputs)


def loads(count):
    chain = (
        node(f"L{n}", "load_texel", texture=f"t{n}", offset=wired(f"L{n + 1}.outx", 1) if n < count - 1 else 0)
        for n in range(count)
    )
    binds = (f"rel lunco:bind:t{n} = </T{n}>" for n in range(count))
    return running("L0", *chain, *binds) + "".join(texture(f"T{n}") for n in range(count))


#: The stage, the subject, and words of the message or the remedy.
WRONG = [
    (running("A", node("A", "ND_ad_float")), "/G/A.info:id", "ND_add_float"),
    (running("A", prim("Shader", "A")), "/G/A", "has no info:id"),
    (running("A", add(in3=1)), "/G/A.inputs:in3", "in1"),
    (running("A", add(in1=(1, 2))), "/G/A.inputs:in1", "takes a float"),
    (running("A", add(in1="x")), "/G/A.inputs:in1", "cannot carry"),
    (running("A", node("A", "ND_add_float", "double inputs:in1 = 1e40")), "/G/A.inputs:in1", "too large"),
    (running("A", add(in1=wired("B", 1)), node("B", "uv")), "/G/A.inputs:in1", "is a float2"),
    (running("A", add(in1=wired("B.outz", 1)), node("B", "uv")), "/G/A.inputs:in1", "outputs:outx"),
    (running("A", add(in1=wired("C", 1))), "/G/A.inputs:in1", "on no prim"),
    (running("A", add(in1=wired(".rat", 1)), rate=1), "/G/A.inputs:in1", "inputs:rate"),
    (running("A", node("A", "ND_add_float", wire("in1", "/Sim.outputs:step"))), "/G/A.inputs:in1", "Give /G an input"),
    (
        running("A", node("A", "ND_add_float", wire("in1", "/G.inputs:a", "/G.inputs:b")), a=1, b=2),
        "/G/A.inputs:in1",
        "2 sources",
    ),
    (running("A", node("A", "ND_add_float", "float lunco:factor:in1 = 2")), "/G/A.lunco:factor:in1", "Use a node"),
    (running("A", node("A", "time", "float2 outputs:out")), "/G/A.outputs:out", "gives a float"),
    (running("A", node("A", "compare", in1=(1, 2), in2=(1, 2, 3))), "/G/A", "mixes a float2 with a float3"),
    (running("A", add(in1=wired("B", 1)), node("B", "ND_sin_float", in_=wired("A", 1))), "/G/A", "A → B → A"),
    (
        prim("NodeGraph", "G", ONE, wire("x", "/Sim.outputs:step")) + simulation(graph_step("G", "T")),
        "/G",
        "no outputs:out",
    ),
    (running("A", ONE, "float outputs:more = 1"), "/G.outputs:more", "second output"),
    (running("A", node("A", "load_texel", address="wrap(); //")), "/G/A.inputs:address", "clamp, wrap"),
    (running("A", node("A", "load_texel", address=wired(".a", 1)), a=1), "/G/A.inputs:address", "fixed at load"),
    (running("A", node("A", "load_texel", texture="a;b")), "/G/A", "plain name"),
    (running("A", node("A", "swizzle", in_=(1, 2), channels="xz")), "/G/A.inputs:channels", "'xz'"),
    (running("A", node("A", "sample")), "/G/A", "linear_repeat cannot filter /T"),
    (running("A", ONE, "rel lunco:bind:heat = </T>"), "/G.lunco:bind:heat", "no texture that a node reads"),
    (running("A", add(in1=wired(".k", 1)), k=1, step_lines=["float inputs:k = 2"]), "/Sim/G.inputs:k", "on /G."),
    (loads(9), "/Sim/G", "reads 9 textures"),
    (running("A", nested(1, LOOP + "65")), "/G/A.lunco:loop:count", "from 1 to 64"),
    (running("A", nested(1, "int lunco:loop:count = 2")), "/G/A", "no accumulator"),
    (running("A", nested(3, LOOP + "64")), "/G/A/A/A", "32,768 turns"),
    (running("A", nested(20)), "/G" + "/A" * 17, "16 levels"),
    (running("A", ONE, *(f'def Shader "N{n}" {{}}' for n in range(2048))), "/G", "2,048 nodes"),
    (running("A", node("A", "function")), "/G/A", "has no function"),
    (running("A", function("A", "fn f(x: f32) -> f32 { return x; }")), "/G/A", "has no inputs:x"),
    (running("A", function("A", "fn f() -> bool { return true; }")), "/G/A", "returns bool"),
    (
        running("A", function("A", "var t: texture_2d<f32>; fn f() -> f32 { return 1.0; }")),
        "/G/A.info:wgsl:sourceCode",
        "as an argument",
    ),
    (running("A", ONE, step_lines=["asset info:wgsl:sourceAsset = @a.wgsl@"]), "/Sim/G", "both a graph and"),
    (prim("Scope", "G") + simulation(graph_step("G", "T")), "/Sim/G.lunco:step:graph", "no NodeGraph"),
    (graph("G", "A", ONE, wire("x", "/Sim.outputs:step")) + simulation(graph_step("G", None)), "/Sim/G", "no target"),
    (
        graph("G", "A", node("A", "previous")) + texture("U", double=False) + simulation(graph_step("G", "U")),
        "/G/A",
        "single buffer",
    ),
]


@pytest.mark.parametrize(("body", "subject", "words"), WRONG, ids=[words for *_, words in WRONG])
def test_one_error_at_its_place(stage, body, subject, words):
    (found,) = assemble(stage(texture("T") + body)).stage.diagnostics
    assert (found.severity, found.place.subject) == ("error", subject)
    assert found.place.line
    assert words in str(found)


def test_all_problems_come_together_and_once_for_two_steps(stage):
    body = graph("G", "A", add(in1=wired("B", 1), in7=1), node("B", "tim"))
    body += simulation(graph_step("G", "T"), graph_step("G", "T").replace('"G"', '"Again"'))
    found = assemble(stage(texture("T") + body)).stage.diagnostics
    assert [each.place.subject for each in found] == ["/G/B.info:id", "/G/A.inputs:in7"]


def test_what_is_idle_is_warned_of(stage):
    body = running("A", node("A", "load_texel", texture="heat"), node("B", "time"), rate=1)
    found = assemble(stage(texture("T") + body)).stage.diagnostics
    assert [(each.severity, each.place.subject) for each in found] == [
        ("warning", subject) for subject in ("/G/A", "/G/B", "/G.inputs:rate")
    ]


def test_an_error_of_the_device_names_the_node_and_its_line(refused):
    error = refused(texture("T") + running("A", function("A", "fn f() -> f32 {\n return missing;\n}")))
    line = Path("stage.usda").read_text().split("\n").index(" return missing;") + 1
    assert f"stage.usda:{line}: /G/A.info:wgsl:sourceCode: WGSL error" in error
