"""What the tests of simulated textures in pictures share."""

from tests.fields.kit import texture
from tests.helpers import material
from tests.render.networks import CAMERA, quad


def fragment(colour, head=""):
    return f"{head}\n@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f {{ return {colour}; }}"


SAMPLED = {"look.wgsl": fragment("textureSample(map, own, in.uv)", "var map: texture_2d<f32>;\nvar own: sampler;")}


def screen(format, *lines, size=(2, 2), shader=(), u=(0, 1)):
    """A quad that fills the view, and shows /T through `look.wgsl`."""
    look = material("Look", "look.wgsl", "rel lunco:bind:map = </T>", *shader)
    return texture("T", size, format, *lines) + look + quad(u=u) + CAMERA


def fill(sim, texels, path="/T"):
    sim.step()
    sim.texture(path).write(texels)
