"""Every node of an update graph, on the device against NumPy."""

import itertools
import operator

import numpy as np

from lunco.fields.graph.kinds import KINDS
from tests.fields.graph_kit import function, graph, graph_step, node, running, wired
from tests.fields.kit import rule, simulation, texture, update

A, B, C = np.array([[0.3, -0.7, 0.55, 0.9], [1.25, 2.0, -0.4, 0.9], [0.25, 0.5, 0.75, 2.6]])
WIDTHS = {"float": 1, "vector2": 2, "vector3": 3, "vector4": 4, "color3": 3, "color4": 4}


def smoothstep(x, low, high):
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


#: From MaterialX's specification: the function, and its inputs in order.
SCALED = {
    "add": (np.add, {"in1": A, "in2": B}),
    "subtract": (np.subtract, {"in1": A, "in2": B}),
    "multiply": (np.multiply, {"in1": A, "in2": B}),
    "divide": (np.divide, {"in1": A, "in2": B}),
    "modulo": (np.mod, {"in1": -7.3 * A, "in2": B}),
    "power": (np.power, {"in1": np.array([1.5, -2, -3, 0]), "in2": np.array([3, 2, 0, 0])}),
    "safepower": (lambda x, y: np.sign(x) * abs(x) ** y, {"in1": A, "in2": B}),
    "min": (np.minimum, {"in1": A, "in2": C}),
    "max": (np.maximum, {"in1": A, "in2": C}),
    "invert": (lambda x, amount: amount - x, {"in": A, "amount": B}),
    "clamp": (np.clip, {"in": A, "low": C - 0.5, "high": C}),
    "smoothstep": (smoothstep, {"in": A, "low": C - 0.5, "high": C + 0.2}),
    "remap": (
        lambda x, a, b, c, d: c + (x - a) / (b - a) * (d - c),
        {"in": A, "inlow": B, "inhigh": C, "outlow": -B, "outhigh": 3 * C},
    ),
}
PLAIN = {"absval": np.abs, "floor": np.floor, "ceil": np.ceil, "round": np.round, "sign": np.sign}
PLAIN |= {"fract": lambda x: x % 1, "dot": np.array}
COLOURLESS = {"sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "exp": np.exp}
OWN = {"atan": np.arctan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "exp2": np.exp2, "log2": np.log2}
OWN |= {"trunc": np.trunc, "radians": np.radians, "degrees": np.degrees}
TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def materialx_cases():
    """The id, the inputs, what is expected, and perhaps the output."""
    for of, n in WIDTHS.items():
        a, b, c, colour = A[:n], B[:n], C[:n], "color" in of
        for name, (compute, inputs) in SCALED.items():
            whole = {key: value[:n] for key, value in inputs.items()}
            yield f"{name}_{of}", whole, compute(*whole.values())
            if n > 1:
                scaled = {key: value[: 1 if at else n] for at, (key, value) in enumerate(inputs.items())}
                yield f"{name}_{of}FA", scaled, compute(*scaled.values())
        yield from ((f"{name}_{of}", {"in": -3 * a}, compute(-3 * a)) for name, compute in PLAIN.items())
        yield f"constant_{of}", {"value": a}, a
        yield f"mix_{of}", {"fg": a, "bg": b, "mix": 0.25}, 0.25 * a + 0.75 * b
        for name, test in (("ifgreater", ">"), ("ifgreatereq", ">="), ("ifequal", "==")):
            for x in (1, 2, 3) if n == 1 else (2,):
                yield f"{name}_{of}", {"value1": x, "value2": 2, "in1": a, "in2": b}, a if TESTS[test](x, 2) else b
        if not colour:
            yield from ((f"{name}_{of}", {"in": a}, compute(a)) for name, compute in COLOURLESS.items())
            yield f"ln_{of}", {"in": c}, np.log(c)
            yield f"sqrt_{of}", {"in": c}, np.sqrt(c)
            yield f"atan2_{of}", {"iny": a, "inx": b}, np.arctan2(a, b)
        if n > 1:
            yield f"mix_{of}_{of}", {"fg": a, "bg": b, "mix": c}, c * a + (1 - c) * b
            yield f"convert_float_{of}", {"in": 0.5}, np.full(n, 0.5)
            yield f"combine{n}_{of}", {f"in{at + 1}": a[at] for at in range(n)}, a
            yield f"extract_{of}", {"in": a, "index": n - 1}, a[-1]
            for at in range(n):
                yield f"separate{n}_{of}", {"in": a}, a[at], "out" + ("rgba" if colour else "xyzw")[at]
        if n > 1 and not colour:
            yield f"normalize_{of}", {"in": a}, a / np.linalg.norm(a)
            yield f"magnitude_{of}", {"in": a}, np.linalg.norm(a)
            yield f"distance_{of}", {"in1": a, "in2": b}, np.linalg.norm(a - b)
            yield f"dotproduct_{of}", {"in1": a, "in2": b}, a @ b
    for of, first in (("vector4VF", 3), ("color4CF", 3), ("vector4VV", 2)):
        yield f"combine2_{of}", {"in1": A[:first], "in2": A[first:]}, A
    yield "crossproduct_vector3", {"in1": A[:3], "in2": B[:3]}, np.cross(A[:3], B[:3])
    yield "constant_integer", {"value": 7}, 7
    yield "constant_boolean", {"value": 1}, 1
    yield "power_float", {"in1": 2, "in2": 0.5}, 2**0.5
    yield "modulo_float", {"in1": 41, "in2": 41}, 0
    yield "smoothstep_float", {"in": 2, "low": 1, "high": 1}, 1
    yield "add_vector3", {"in1": A[:3], "in2": 2}, A[:3] + 2
    yield "multiply_vector2", {"in1": A[:2]}, A[:2]


def own_cases():
    yield from ((name, {"in": C}, compute(C)) for name, compute in OWN.items())
    yield from (("compare", {"in1": A, "in2": B, "operator": text}, test(A, B)) for text, test in TESTS.items())
    yield "tanh", {"in": 500}, 1
    yield "compare", {"in1": A[:3], "in2": 0.4, "operator": "<"}, A[:3] < 0.4
    yield "select", {"condition": (0, 1, -2, 0), "in1": A, "in2": 5}, (5, A[1], A[2], 5)
    yield "select", {"condition": 1, "in1": A[:2], "in2": B[:2]}, A[:2]
    yield "edge_step", {"edge": 0.55, "in": A}, A >= 0.55
    yield "swizzle", {"in": A[:3], "channels": "z1r0"}, (A[2], 1, A[0], 0)
    yield "swizzle", {"in": A, "channels": "wy"}, A[3], "outx"


def test_every_node_of_maths_equals_numpy(simulate):
    cases = [*((f"ND_{kind}", *rest) for kind, *rest in materialx_cases()), *own_cases()]
    assert {kind for kind in KINDS if kind.startswith("ND_")} <= {case[0] for case in cases}
    nodes = []
    for index, (kind, inputs, expected, *output) in enumerate(cases):
        width = np.size(expected)
        nodes += [
            node(f"N{index}", kind, **inputs),
            node(
                f"W{index}",
                "swizzle",
                in_=wired(".".join([f"N{index}", *output]), width),
                channels="xyzw"[:width].ljust(4, "0"),
            ),
            node(
                f"P{index}",
                "ND_ifequal_vector4",
                value1=wired("At.outx", 1),
                value2=index,
                in1=wired(f"W{index}"),
                in2=wired(f"P{index - 1}") if index else 0,
            ),
        ]
    body = running(f"P{len(cases) - 1}", node("At", "texel_coordinate"), *nodes)
    sim = simulate(texture("T", (len(cases), 1), "rgba32float") + body)
    sim.step(1)
    for (kind, _, expected, *_), found in zip(cases, sim.texture("/T").read()[0], strict=True):
        # Vulkan asks no more of the inverse trigonometric functions.
        loose = any(name in kind for name in ("asin", "acos", "atan"))
        expected = np.ravel(expected).astype(float)
        np.testing.assert_allclose(found[: expected.size], expected, 5e-4 if loose else 1e-5, 1e-6, err_msg=kind)


def cell_bits(cell):
    """The hash of wgsl/noise.wgsl."""
    x, y, z = np.moveaxis(cell.astype(np.int32).view(np.uint32), -1, 0)
    mixed = x * np.uint32(0x9E3779B1) ^ y * np.uint32(0x85EBCA77) ^ z * np.uint32(0xC2B2AE3D)
    mixed = (mixed ^ mixed >> 15) * np.uint32(0x2C1B3C6D)
    mixed = (mixed ^ mixed >> 12) * np.uint32(0x297A2D39)
    return mixed ^ mixed >> 15


def cell_vector(cell):
    return ((cell_bits(cell)[..., None] >> np.array([0, 8, 16]) & 255) + 0.5) / 256


def lattice(points, corner):
    """Blends what `corner` gives for the eight cells about each point."""
    cells = [np.floor(points) + step for step in itertools.product((0, 1), repeat=3)]
    return sum(corner(cell, points - cell) * (1 - smoothstep(abs(points - cell), 0, 1)).prod(-1) for cell in cells)


def gradient_noise(points):
    return lattice(points, lambda cell, offset: ((2 * cell_vector(cell) - 1) * offset).sum(-1))


def test_noise_and_places_equal_numpy(simulate):
    spot, kinds = {"frequency": 5.5, "z": 0.3}, ("value_noise", "gradient_noise", "cellular_noise")
    noises = [*(node(f"N{at}", kind, **spot) for at, kind in enumerate(kinds)), node("N3", "fbm", octaves=3, **spot)]
    four = node("All", "ND_combine4_vector4", **{f"in{at + 1}": wired(f"N{at}", 1) for at in range(4)})
    both = node("Both", "ND_combine2_vector4VV", in1=wired("UV", 2), in2=wired("Point", 2))
    body = graph("Noise", "All", four, *noises) + graph("Place", "Both", both, node("UV", "uv"), node("Point", "point"))
    body += graph("Random", "R", node("R", "random", seed=7))
    names = "Noise", "Place", "Random"
    body += "".join(
        texture(f"T{name}", (16, 8), "rgba32float", "double2 lunco:texture:extent = (4, 2)")
        for name in (*names, "File")
    )
    body += simulation(*(graph_step(name, f"T{name}") for name in names), update("File", "TFile"))
    sim = simulate(body, {"File.wgsl": rule("random(texel, 7u)")})
    sim.step(1)
    uv = np.stack(np.meshgrid((np.arange(16) + 0.5) / 16, (np.arange(8) + 0.5) / 8), -1)
    np.testing.assert_allclose(sim.texture("/TPlace").read(), np.dstack([uv, (uv - 0.5) * (4, -2)]))
    points = np.dstack([5.5 * uv, np.full((8, 16), 0.3)])
    cells = [np.floor(points) + step for step in itertools.product((-1, 0, 1), repeat=3)]
    expected = [
        lattice(points, lambda cell, _: (cell_bits(cell) >> 8) / 2**24),
        gradient_noise(points),
        np.min([np.linalg.norm(cell + 0.15 + 0.7 * cell_vector(cell) - points, axis=-1) for cell in cells], 0),
        sum(gradient_noise(points * 2**n + 7.31 * n) / 2**n for n in range(3)),
    ]
    np.testing.assert_allclose(sim.texture("/TNoise").read(), np.dstack(expected), atol=2e-5)
    np.testing.assert_array_equal(sim.texture("/TRandom").read(), sim.texture("/TFile").read())


def test_functions_keep_their_names_to_themselves(simulate):
    library = """struct Parameters { unused: f32 }
        fn sin(x: f32) -> f32 { return 100.0; }
        fn update(source: texture_2d<f32>, at: vec2i, by: f32) -> vec4f {
            return load_clamp(source, at) * by + sin(0.0);
        }"""
    lines = "asset info:wgsl:sourceAsset = @library.wgsl@", 'token info:wgsl:sourceAsset:subIdentifier = "update"'
    body = running(
        "All",
        "rel lunco:bind:heat = </Heat>",
        node("File", "function", *lines, source="heat", at=(1, 1), by=2),
        function("One", "fn f(x: f32) -> f32 { return sin(x) + 1.0; } // }", x=0.5),
        function("Two", "fn f(x: f32) -> u32 { return u32(x); }", x=7.5),
        node("Sine", "ND_sin_float", in_=0.25),
        node(
            "All",
            "ND_combine4_vector4",
            in1=wired("File.outx", 1),
            in2=wired("One", 1),
            in3=wired("Two", 1),
            in4=wired("Sine", 1),
        ),
    )
    body += texture("T", (1, 1), "rgba32float") + texture(
        "Heat", (2, 2), "r32float", "double4 lunco:texture:clear = (3, 0, 0, 0)"
    )
    sim = simulate(body, {"library.wgsl": library})
    sim.step(1)
    np.testing.assert_allclose(sim.texture("/T").read()[0, 0], (106, np.sin(0.5) + 1, 7, np.sin(0.25)), 1e-5)
