"""The nodes that an update graph can have, by `info:id`. Every value is a float, or a vector of up to four."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

#: In place of a width: that of the node's widest such input.
ANY = 0
FUNCTION, SWIZZLE, TEXEL_SIZE = "lunco_function", "lunco_swizzle", "lunco_texel_size"
NOISE = "noise::"


@dataclass(frozen=True)
class Kind:
    #: In its WGSL, `{name}` is an input, a setting or a texture, and `{T}` is the type of the result.
    code: str
    width: int
    #: The width and the default of each: a number, WGSL, or None if it must be given.
    inputs: Mapping[str, tuple[int, float | str | None]] = field(default_factory=dict)
    #: Inputs that are fixed at load: the WGSL of each choice. The first is the default.
    settings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: Inputs that name a texture.
    textures: tuple[str, ...] = ()
    #: Whether the whole result is an output, and the letters by which its components are.
    whole: bool = True
    letters: str = "xyzw"
    #: At most how often the loops in its WGSL come round.
    turns: int = 0


def wgsl_type(width: int) -> str:
    return "f32" if width == 1 else f"vec{width}<f32>"


_VECTORS = {"vector2": 2, "vector3": 3, "vector4": 4}
_TYPES = {"float": 1, **_VECTORS, "color3": 3, "color4": 4}
_LEFT = "({in1} - {in2} * floor({in1} / {in2}))"
# A GPU's quotient may be a last digit off, and its floor then a whole one.
_MODULO = "select(select(L, L - {in2}, abs(L) >= abs({in2})), L + {in2}, L * {in2} < {T}(0.0))".replace("L", _LEFT)
# WGSL's pow leaves out a negative base, and 0 to the power of 0.
_WHOLE_POWER = (
    "pow(abs({in1}), {in2}) * select({T}(1.0), {T}(-1.0), ({in1} < {T}(0.0)) & (fract({in2} * 0.5) != {T}(0.0)))"
)
_POWER = "select(select(pow({in1}, {in2}), " + _WHOLE_POWER + ", floor({in2}) == {in2}), {T}(1.0), {in2} == {T}(0.0))"
_SMOOTH = "select(select(smoothstep({low}, {high}, {in}), {T}(0.0), {in} <= {low}), {T}(1.0), {in} >= {high})"
#: MaterialX's nodes that also have an `FA` form, in which all inputs but the first are floats. With their defaults.
_SCALED: dict[str, tuple[str, dict[str, float]]] = {
    "add": ("{in1} + {in2}", {"in1": 0, "in2": 0}),
    "subtract": ("{in1} - {in2}", {"in1": 0, "in2": 0}),
    "multiply": ("{in1} * {in2}", {"in1": 0, "in2": 1}),
    "divide": ("{in1} / {in2}", {"in1": 0, "in2": 1}),
    "modulo": (_MODULO, {"in1": 0, "in2": 1}),
    "power": (_POWER, {"in1": 0, "in2": 1}),
    "safepower": ("sign({in1}) * pow(abs({in1}), {in2})", {"in1": 0, "in2": 1}),
    "min": ("min({in1}, {in2})", {"in1": 0, "in2": 0}),
    "max": ("max({in1}, {in2})", {"in1": 0, "in2": 0}),
    "invert": ("{amount} - {in}", {"in": 0, "amount": 1}),
    "clamp": ("min(max({in}, {low}), {high})", {"in": 0, "low": 0, "high": 1}),
    "smoothstep": (_SMOOTH, {"in": 0, "low": 0, "high": 1}),
    "remap": (
        "{outlow} + ({in} - {inlow}) * ({outhigh} - {outlow}) / ({inhigh} - {inlow})",
        {"in": 0, "inlow": 0, "inhigh": 1, "outlow": 0, "outhigh": 1},
    ),
}
#: Those of one input, with WGSL's name for each. MaterialX has the second lot for no colours.
_PLAIN = {"absval": "abs", "dot": "", **{name: name for name in ("floor", "ceil", "round", "sign", "fract")}}
_COLOURLESS = {"ln": "log", **{name: name for name in ("sin", "cos", "tan", "asin", "acos", "sqrt", "exp")}}


def _materialx() -> Iterator[tuple[str, Kind]]:
    def node(code: str, width: int, inputs: Mapping[str, tuple[int, float | str]]) -> Kind:
        return Kind(code, width, inputs, letters="")

    for of, n in _TYPES.items():
        colour = of.startswith("color")
        for name, (code, defaults) in _SCALED.items():
            yield f"{name}_{of}", node(code, n, {key: (n, value) for key, value in defaults.items()})
            if n > 1:
                inputs = {key: (1 if index else n, value) for index, (key, value) in enumerate(defaults.items())}
                spread = code.format(T="{T}", **{key: f"{{T}}({{{key}}})" for key in defaults})
                yield f"{name}_{of}FA", node(spread, n, inputs)
        for name, function in (_PLAIN if colour else _PLAIN | _COLOURLESS).items():
            yield f"{name}_{of}", node(function + "({in})", n, {"in": (n, name == "ln")})
        if not colour:
            yield f"atan2_{of}", node("atan2({iny}, {inx})", n, {"iny": (n, 0), "inx": (n, 1)})
        yield f"constant_{of}", node("{value}", n, {"value": (n, 0)})
        yield f"mix_{of}", node("mix({bg}, {fg}, {mix})", n, {"fg": (n, 0), "bg": (n, 0), "mix": (1, 0)})
        pair = {"in1": (n, 0), "in2": (n, 0)}
        for name, test in (("ifgreater", ">"), ("ifgreatereq", ">="), ("ifequal", "==")):
            values = {"value1": (1, int(test != "==")), "value2": (1, 0)}
            yield f"{name}_{of}", node(f"select({{in2}}, {{in1}}, {{value1}} {test} {{value2}})", n, values | pair)
        if n == 1:
            continue
        yield f"mix_{of}_{of}", node("mix({bg}, {fg}, {mix})", n, dict.fromkeys(("fg", "bg", "mix"), (n, 0)))
        yield f"convert_float_{of}", node("{T}({in})", n, {"in": (1, 0)})
        parts = {f"in{index + 1}": (1, 0) for index in range(n)}
        yield f"combine{n}_{of}", node("{T}(" + ", ".join(f"{{{part}}}" for part in parts) + ")", n, parts)
        yield f"separate{n}_{of}", Kind("{in}", n, {"in": (n, 0)}, whole=False, letters="rgba" if colour else "xyzw")
        indices = {str(index): "xyzw"[index] for index in range(n)}
        yield f"extract_{of}", Kind("{in}.{index}", 1, {"in": (n, 0)}, {"index": indices})
        if not colour:
            yield f"normalize_{of}", node("normalize({in})", n, {"in": (n, 0)})
            yield f"magnitude_{of}", node("length({in})", 1, {"in": (n, 0)})
            yield f"distance_{of}", node("distance({in1}, {in2})", 1, pair)
            yield f"dotproduct_{of}", node("dot({in1}, {in2})", 1, pair)
    for of, first in (("vector4VF", 3), ("color4CF", 3), ("vector4VV", 2)):
        yield f"combine2_{of}", node("{T}({in1}, {in2})", 4, {"in1": (first, 0), "in2": (4 - first, 0)})
    axes = {"in1": (3, "vec3(1.0, 0.0, 0.0)"), "in2": (3, "vec3(0.0, 1.0, 0.0)")}
    yield "crossproduct_vector3", node("cross({in1}, {in2})", 3, axes)
    for of in ("integer", "boolean"):
        yield f"constant_{of}", node("{value}", 1, {"value": (1, 0)})


_HERE, _UV = (2, "vec2<f32>(texel)"), (2, "uv_of(texel)")
_SPOT: dict[str, tuple[int, float | str]] = {"position": _UV, "frequency": (1, 1), "z": (1, 0)}
_POINT = "vec3({position} * {frequency}, {z})"
_PAIR = {"in1": (ANY, 0), "in2": (ANY, 0)}
_SAMPLERS = {name: name.replace("-", "_") for name in ("linear-repeat", "linear-clamp", "nearest-clamp")}
_SIZE = "vec2<f32>(textureDimensions({texture}))"

KINDS: dict[str, Kind] = {
    **{f"ND_{name}": kind for name, kind in _materialx()},
    TEXEL_SIZE: Kind(f"vec4(1.0 / {_SIZE}, {_SIZE})", 4, textures=("texture",)),
    "lunco_texel_coordinate": Kind(_HERE[1], 2),
    "lunco_uv": Kind(_UV[1], 2),
    "lunco_point": Kind("point_of(texel)", 2),
    "lunco_load_texel": Kind(
        "load_{address}({texture}, vec2<i32>(round({coordinate})) + vec2<i32>(round({offset})))",
        4,
        {"coordinate": _HERE, "offset": (2, 0)},
        {"address": {"clamp": "clamp", "wrap": "wrap"}},
        ("texture",),
    ),
    "lunco_previous": Kind("textureLoad(previous, texel, 0)", 4),
    "lunco_sample": Kind(
        "textureSampleLevel({texture}, {sampler}, {uv}, 0.0)", 4, {"uv": _UV}, {"sampler": _SAMPLERS}, ("texture",)
    ),
    "lunco_pass_index": Kind("f32(run.pass_index)", 1),
    "lunco_step": Kind("f32(run.step)", 1),
    "lunco_fixed_dt": Kind("run.dt", 1),
    "lunco_time": Kind("run.time", 1),
    "lunco_random": Kind(
        "random(vec2<i32>(round({coordinate})), bitcast<u32>(i32(round({seed}))))",
        4,
        {"coordinate": _HERE, "seed": (1, 0)},
        turns=3,
    ),
    "lunco_value_noise": Kind(f"{NOISE}vnoise({_POINT})", 1, _SPOT),
    "lunco_gradient_noise": Kind(f"{NOISE}gnoise({_POINT}).w", 1, _SPOT),
    "lunco_fbm": Kind(
        f"{NOISE}fbm({_POINT}, {{octaves}}, 0.0).w", 1, _SPOT, {"octaves": {n: n for n in "41235678"}}, turns=9
    ),
    "lunco_cellular_noise": Kind(f"{NOISE}cellular({_POINT}).nearest", 1, _SPOT, turns=16),
    "lunco_compare": Kind(
        "select({T}(0.0), {T}(1.0), ({in1}) {operator} ({in2}))",
        ANY,
        _PAIR,
        {"operator": {test: test for test in ("==", "!=", "<", "<=", ">", ">=")}},
    ),
    "lunco_select": Kind("select({in2}, {in1}, {condition} != {T}(0.0))", ANY, {"condition": (ANY, 0), **_PAIR}),
    "lunco_edge_step": Kind("step({edge}, {in})", ANY, {"edge": (ANY, 0), "in": (ANY, 0)}),
    **{
        f"lunco_{name}": Kind(name + "({in})", ANY, {"in": (ANY, 0)})
        for name in ("atan", "sinh", "cosh", "exp2", "log2", "trunc", "radians", "degrees")
    },
    # Some devices work it out from exponentials, which overflow.
    "lunco_tanh": Kind("tanh(clamp({in}, {T}(-10.0), {T}(10.0)))", ANY, {"in": (ANY, 0)}),
}
