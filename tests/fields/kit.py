"""Pieces of texture simulations for the tests to put together."""

from tests.helpers import prim


def texture(name, size=(8, 8), format="r32float", *lines, double=True):
    own = f'int2 lunco:texture:size = {size}\ntoken lunco:texture:format = "{format}"'
    return prim("LunCoTexture", name, own, f"bool lunco:texture:doubleBuffered = {int(double)}", *lines)


def step(kind, name, target, *lines, on_reset=False):
    when = f'token lunco:step:when = "{"onReset" if on_reset else "everyStep"}"'
    return prim(f"LunCo{kind}Step", name, f"rel lunco:step:target = </{target}>" if target else "", when, *lines)


def update(name, target, *lines, file=None, **options):
    """Its file is `name.wgsl`."""
    return step("Update", name, target, f"asset info:wgsl:sourceAsset = @{file or name}.wgsl@", *lines, **options)


def simulation(*steps, name="Sim", lines=()):
    """The steps run in this order."""
    order = ", ".join(f"</{name}/{each.split(chr(34))[1]}>" for each in steps)
    return prim("LunCoTextureSimulation", name, f"rel lunco:simulation:steps = [{order}]", *lines, *steps)


def rule(result, head=""):
    """An update's WGSL. `result` is a vec4, or a number for all four."""
    return f"{head}\nfn update(texel: vec2<i32>) -> vec4<f32> {{\n    return vec4<f32>({result});\n}}\n"


HERE = "load_clamp(previous, texel)"
AFFINE = {
    "Affine.wgsl": rule(f"{HERE} * parameters.gain + parameters.add", "struct Parameters { gain: f32, add: f32 }")
}
#: Adds 1 to /T. It needs `AFFINE`.
COUNT = update("Count", "T", "float inputs:gain = 1\nfloat inputs:add = 1", file="Affine")


def red(sim, path="/T"):
    return sim.texture(path).read()[..., 0]
