"""What the tests of lights, shadows and post-processing share."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from tests.helpers import material, prim, shaded

#: Shows illuminance in units of 1,024 lx, through what a shader with a BRDF of its own is given.
METER = """#import lunco::lights
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let normal = normalize(in.world_normal);
    var sum = 3.14159265 * ambient_light(normal);
    for (var i = 0u; i < light_count(in); i++) { sum += light_at(i, in, normal).illuminance; }
    return vec4f(sum, f32(light_count(in)));
}"""
FILES = {"meter.wgsl": METER}
EXPOSURE = "float exposure = -10"
#: Two roundings to the 11 bits of a half float.
HALF = 2e-3


def metered(*lines, side=20):
    """A plane that shows the light on it."""
    size = f"double width = {side}\ndouble length = {side}"
    return material("Look", "meter.wgsl") + shaded("Wall", size, *lines, kind="Plane")


def light(kind, intensity, *lines, name="L", apis=()):
    return prim(kind, name, f"float inputs:intensity = {intensity}", *lines, apis=apis)


def linear(sim, size):
    sim.render(size)
    return sim._twin.renderer.target.linear().astype(float)


def lux(sim, size=(41, 41)):
    return linear(sim, size)[..., 0] * 2**10


def grid(side=41, width=8):
    """The x and y of each pixel's centre in a square picture of `front_camera()`."""
    metres = ((np.arange(side) + 0.5) / side - 0.5) * width
    return np.meshgrid(metres, -metres)


def write_radiance(name, picture, *, packed=False):
    """Radiance RGBE, flat or with each plane's first 4 bytes in a stretch and the rest in runs of one."""
    exponent = np.frexp(picture.max(axis=2, keepdims=True))[1]
    pixels = np.dstack([np.ldexp(picture, 8 - exponent), exponent + 128]).astype(np.uint8)
    rows, columns = pixels.shape[:2]
    data = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n" + f"-Y {rows} +X {columns}\n".encode()
    for row in pixels:
        runs = (bytes([4, *plane[:4], *(byte for each in plane[4:] for byte in (129, each))]) for plane in row.T)
        data += bytes([2, 2, *divmod(columns, 256)]) + b"".join(runs) if packed else row.tobytes()
    Path(name).write_bytes(data)


def directions(rows):
    """The x, y and z of each texel of a lat-long picture, as OpenEXR defines it."""
    angles = (np.arange(2 * rows) + 0.5) * math.pi / rows
    longitude, latitude = np.meshgrid(math.pi - angles, math.pi / 2 - angles[:rows])
    return np.sin(longitude) * np.cos(latitude), np.sin(latitude), np.cos(longitude) * np.cos(latitude)


def write_grey(name, level):
    Image.new("RGB", (8, 4), (level,) * 3).save(name)
