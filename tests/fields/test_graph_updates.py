"""Update graphs that read textures, loop, nest and take wires."""

import numpy as np
import pytest

from tests.fields.graph_kit import graph, graph_step, node, running, wired
from tests.fields.kit import simulation, texture
from tests.helpers import ROOT, prim, program, usda, warnings_of, wire


def around(address, path):
    """A loop that sums the 3×3 texels about this one."""
    return graph(
        "Around",
        "Sum",
        "int lunco:loop:count = 9\nfloat inputs:index",
        node("Column", "ND_modulo_float", in1=wired(".index", 1), in2=3),
        node("Third", "ND_divide_float", in1=wired(".index", 1), in2=3),
        node("Row", "ND_floor_float", in_=wired("Third", 1)),
        node("Both", "ND_combine2_vector2", in1=wired("Column", 1), in2=wired("Row", 1)),
        node("Offset", "ND_subtract_vector2FA", in1=wired("Both", 2), in2=1),
        node("Load", "load_texel", offset=wired("Offset", 2), address=address),
        node("Sum", "ND_add_float", in1=wired(".accumulator", 1), in2=wired("Load.outx", 1)),
        width=1,
        path=path,
        accumulator=0,
    )


def summed(cells, mode):
    return np.lib.stride_tricks.sliding_window_view(np.pad(cells, 1, mode), (3, 3)).sum((2, 3))


def after(sim, cells, steps=1):
    sim.texture("/T").write(np.asarray(cells, float)[..., None])
    sim.step(steps)
    return sim.texture("/T").read()[..., 0]


def test_life_turns_a_blinker_wraps_and_equals_numpy(simulate):
    body = running(
        "Born",
        around("wrap", "/G/Around"),
        node("Was", "previous"),
        node("Stays", "ND_ifequal_float", value1=wired("Around", 1), value2=4, in1=wired("Was.outx", 1)),
        node("Born", "ND_ifequal_float", value1=wired("Around", 1), value2=3, in1=1, in2=wired("Stays", 1)),
    )
    sim = simulate(texture("T", (24, 24), "r8unorm") + body)
    blinker = np.zeros((24, 24))
    blinker[0, [-1, 0, 1]] = 1
    np.testing.assert_array_equal(after(sim, blinker), blinker.T)
    cells = expected = np.random.default_rng(1).random((24, 24)) < 0.35
    for _ in range(100):
        neighbours = summed(expected, "wrap") - expected
        expected = (neighbours == 3) | expected & (neighbours == 2)
    assert expected.any()
    np.testing.assert_array_equal(after(sim, cells, 100), expected)
    assert not warnings_of(sim)


def test_a_loop_blurs_and_clamps_at_the_corner(simulate):
    mean = node("Mean", "ND_divide_float", in1=wired("Around", 1), in2=9)
    sim = simulate(texture("T") + running("Mean", around("clamp", "/G/Around"), mean))
    cells = np.zeros((8, 8))
    cells[0, 0] = cells[4, 5] = 9
    np.testing.assert_allclose(found := after(sim, cells), summed(cells, "edge") / 9, 1e-6)
    assert (found[0, 0], found[3, 6]) == pytest.approx((4, 1))


def test_loops_nest(simulate):
    loop = "float inputs:index\nint lunco:loop:count = "
    term = node("Term", "ND_multiply_float", in1=wired(".index", 1), in2=wired(".by", 1))
    add = node("Add", "ND_add_float", in1=wired(".accumulator", 1), in2=wired("Term", 1))
    given = wire("accumulator", "/G/Outer.inputs:accumulator"), wire("by", "/G/Outer.inputs:index")
    inner = graph("Inner", "Add", loop + "64", *given, term, add, width=1, path="/G/Outer/Inner")
    outer = graph("Outer", "Inner", loop + "64", inner, width=1, path="/G/Outer", accumulator=5)
    sim = simulate(texture("T") + running("Outer", outer))
    assert (after(sim, np.zeros((8, 8))) == 5 + sum(range(64)) ** 2).all()


def test_the_run_reaches_the_graph(simulate):
    kinds = "pass_index", "step", "fixed_dt", "time"
    four = node("All", "ND_combine4_vector4", **{f"in{at + 1}": wired(kind, 1) for at, kind in enumerate(kinds)})
    body = graph("Run", "All", four, *(node(kind, kind) for kind in kinds))
    body += graph("Own", "Size", node("Size", "texel_size"), "rel lunco:step:target = </B>")
    body += graph("Other", "Size", node("Size", "texel_size", texture="other"), "rel lunco:step:target = </B>")
    steps = graph_step("Run", "A", "int lunco:step:repeat = 3"), graph_step("Own", None)
    body += simulation(*steps, graph_step("Other", "C", "rel lunco:bind:other = </A>"))
    body += "".join(texture(name, (4 * n, 2), "rgba32float", double=False) for n, name in enumerate("ABC", 2))
    sim = simulate(body, dt=0.25)
    sim.step(6)
    expected = {"A": (2, 5, 0.25, 1.25), "B": (1 / 12, 0.5, 12, 2), "C": (1 / 8, 0.5, 8, 2)}
    for name, texel in expected.items():
        np.testing.assert_allclose(sim.texture(f"/{name}").read()[1, 3], texel, 1e-6)


def test_the_three_samplers_and_a_load_at_a_coordinate(simulate):
    body = running(
        "All",
        "rel lunco:bind:wide = </Wide>\nrel lunco:bind:half = </Half>",
        node("Near", "sample", texture="wide", sampler="nearest-clamp"),
        node("Clamp", "sample", texture="half", sampler="linear-clamp", uv=(1.25, 0.5)),
        node("Repeat", "sample", texture="half", uv=(1.25, 0.5)),
        node("Load", "load_texel", texture="wide", coordinate=(0.6, 0), offset=(-2.6, 1), address="wrap"),
        node(
            "All",
            "ND_combine4_vector4",
            **{f"in{n}": wired(f"{name}.outx", 1) for n, name in enumerate(("Near", "Clamp", "Repeat", "Load"), 1)},
        ),
    )
    sim = simulate(
        body + texture("T", (5, 3), "rgba32float") + texture("Wide", (5, 3)) + texture("Half", (4, 1), "r16float")
    )
    wide = np.random.default_rng(2).random((3, 5), np.float32)
    sim.texture("/Wide").write(wide[..., None])
    sim.texture("/Half").write([[[1], [2], [4], [8]]])
    sim.step(1)
    found = sim.texture("/T").read()
    np.testing.assert_array_equal(found[..., 0], wide)
    np.testing.assert_allclose(found[0, 0, 1:], (8, 1.5, wide[1, -2]))


def test_a_referenced_subgraph_has_inputs_and_textures_of_its_own(simulate):
    load, scale = (
        node("Load", "load_texel", texture="source"),
        node("By", "ND_multiply_vector4FA", in1=wired("Load"), in2=wired(".by", 1)),
    )
    library = usda(graph("Scaled", "By", load, scale, by=10), defaultPrim='"Scaled"')
    meta = "references = @library.usda@"
    body = running(
        "Sum",
        "rel lunco:bind:source = </A>",
        prim("NodeGraph", "One", meta=meta + "\ninstanceable = true"),
        prim("NodeGraph", "Two", "float inputs:by = 100\nrel lunco:bind:source = </B>", meta=meta),
        node("Sum", "ND_add_vector4", in1=wired("One"), in2=wired("Two")),
        step_lines=["rel lunco:bind:source = </C>"],
    )
    body += "".join(
        texture(name, (8, 8), "r32float", f"double4 lunco:texture:clear = ({n}, 0, 0, 0)")
        for n, name in enumerate("TABC")
    )
    sim = simulate(body, {"library.usda": library})
    assert (after(sim, np.zeros((8, 8))) == 10 * 3 + 100 * 2).all()
    assert not warnings_of(sim)


def test_the_inputs_of_a_graph_are_ports_and_nothing_inside_is(simulate):
    inputs = "int inputs:fn = 3\nfloat inputs:ramp.timeSamples = {0: 0, 24: 60}\nfloat2 inputs:a:b = (1, 2)"
    body = running(
        "All",
        inputs,
        wire("heat", "/Model.outputs:y"),
        "double lunco:factor:heat = 0.5",
        node("Sum", "ND_add_float", in1=wired(".fn", 1), in2=wired(".ramp", 1)),
        node("Pair", "ND_combine2_vector2", in1=wired("Sum", 1), in2=wired(".heat", 1)),
        node("All", "ND_combine2_vector4VV", in1=wired("Pair", 2), in2=wired(".a:b", 2)),
    )
    body += program("Model", "Gain.mo", "double inputs:u = 7") + texture("T", (1, 1), "rgba32float")
    sim = simulate(body, values={"/G.inputs:a:b": (4, 5)})
    sim.step(3)
    np.testing.assert_allclose(sim.texture("/T").read()[0, 0], (3 + 2, 7, 4, 5), 1e-6)
    assert not warnings_of(sim)
    assert not any(port.address.startswith(("/G/", "/G.outputs")) for port in sim._twin.ports)


def test_two_references_to_one_simulation_have_their_own_inputs(simulate):
    rule = graph(
        "G",
        "Add",
        node("Was", "previous"),
        node("Add", "ND_add_vector4FA", in1=wired("Was"), in2=wired(".by", 1)),
        by=1,
        path="/Run/G",
    )
    whole = (texture("T") + simulation(graph_step("G", "T"))).replace("</", "</Run/")
    body = prim("Xform", "Run", rule, whole).replace("def", "class", 1)
    body += "".join(prim("Xform", name, meta="references = </Run>\ninstanceable = true") for name in "AB")
    sim = simulate(body, values={"/B/G.inputs:by": 5})
    sim.step(2)
    assert [sim.texture(f"/{name}/T").read()[0, 0, 0] for name in "AB"] == [2, 10]


def test_the_manuals_graph_fades(simulate):
    text = (ROOT / "docs/texture_simulations/update_graphs.md").read_text().split("```usda")[1].partition("```")[0]
    sim = simulate(text + texture("Trail", (1, 1), "r32float", "double4 lunco:texture:clear = (1, 0, 0, 0)"))
    sim.step(10)
    assert sim.texture("/Trail").read().item() == pytest.approx(0.98**10, 1e-5)


def test_the_shipped_stage_verifies_at_its_own_speed_alone(cli):
    assert cli("verify", ROOT / "stages/fields/dye.usda").status == 0
    assert cli("verify", ROOT / "stages/fields/dye.usda", "--set", "/Carry.inputs:speed=2", "--until", 1.3).status == 1
