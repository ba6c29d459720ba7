"""Pieces of UsdShade networks, and images for them."""

import struct
import zlib
from pathlib import Path

import numpy as np

from tests.helpers import front_camera, prim, shaded

CAMERA = front_camera("float exposure = 0", width=2)


def node(name, kind, *lines):
    return prim("Shader", name, f'uniform token info:id = "{kind}"', *lines)


def link(kind, name, source):
    """To `Node.output` in the material /Look."""
    return f"{kind} inputs:{name}.connect = </Look/{source.replace('.', '.outputs:')}>"


def reader(name, kind, primvar, *lines):
    return node(name, f"UsdPrimvarReader_{kind}", f'string inputs:varname = "{primvar}"', *lines)


def texture(*lines, file="t.png", name="Tex", st="Uv.result"):
    return node(name, "UsdUVTexture", f"asset inputs:file = @{file}@", link("float2", "st", st), *lines)


def surface(*lines, nodes=""):
    own = node("Surface", "UsdPreviewSurface", *lines) + reader("Uv", "float2", "st")
    return prim("Material", "Look", "token outputs:surface.connect = </Look/Surface.outputs:surface>", own, nodes)


def glowing(nodes, output="Tex.rgb"):
    """With no light, the HDR buffer holds just what the node gives."""
    return surface(link("color3f", "emissiveColor", output), nodes=nodes)


def quad(*lines, u=(0, 1), v=(0, 1), primvar="st"):
    """Fills the view of `CAMERA`."""
    corners = [(u[0], v[0]), (u[1], v[0]), (u[1], v[1]), (u[0], v[1])]
    return shaded(
        "Quad",
        "point3f[] points = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]",
        "int[] faceVertexCounts = [4]\nint[] faceVertexIndices = [0, 1, 2, 3]",
        'uniform token subdivisionScheme = "none"',
        f'texCoord2f[] primvars:{primvar} = {corners} (interpolation = "vertex")',
        *lines,
        kind="Mesh",
    )


def png(texels, file="t.png", depth=8, chunks=()):
    """Written by the PNG specification, from rows of texels, top row first."""
    texels = np.array(texels, f">u{depth // 8}")
    height, width, channels = texels.shape
    head = struct.pack(">IIBBBBB", width, height, depth, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in texels))
    parts = [(b"IHDR", head), *chunks, (b"IDAT", rows), (b"IEND", b"")]
    packed = (struct.pack(f">I4s{len(data)}sI", len(data), tag, data, zlib.crc32(tag + data)) for tag, data in parts)
    Path(file).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))


def hdr(sim, side=2):
    sim.render((side, side))
    return sim._twin.renderer.target.linear()[..., :3].astype(float)


def decoded(srgb):
    """IEC 61966-2-1, from 0 to 1."""
    srgb = np.asarray(srgb, float)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)[()]
