"""Frames of many gprims, each with a colour and a place of its own that change in every frame."""

from __future__ import annotations

import importlib.util
import math
import time
from pathlib import Path

import numpy as np

import lunco
from lunco import gpu
from lunco.render import view_from
from tools.benchmarks.timing import show

SIZE, FRAMES, WARM = (128, 128), 9, 2
EDGE, SWAY, GREEN = 0.6, 0.2, 0.25  # the cubes stand 1 m apart

MODEL = "model Wave output Real y = 0.6 + 0.4*sin(20*time); end Wave;"
SHADER = f"""struct Material {{ red: f32 }}
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f {{ return vec4f(material.red, {GREEN}, 0.0, 1.0); }}"""
HEAD = """#usda 1.0
(metersPerUnit = 1)
def Scope "Wave" (prepend apiSchemas = ["LunCoProgramAPI"]) {{
    asset info:sourceAsset = @Wave.mo@
}}
def Material "Look" {{
    token outputs:surface.connect = </Look/Shader.outputs:surface>
    def Shader "Shader" {{
        uniform asset info:wgsl:sourceAsset = @red.wgsl@
    }}
}}
def Camera "Camera" {{
    token projection = "orthographic"
    float horizontalAperture = {aperture}
    double3 xformOp:translate = (0, 0, 10)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}}
"""
CUBE = """def Cube "C{n}" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
    rel material:binding = </Look>
    double size = {edge}
    double3 xformOp:translate = ({x}, {y}, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    float inputs:red.connect = </Wave.outputs:y>
    double lunco:factor:red = {gain}
    double inputs:translation_x.connect = </Wave.outputs:y>
    double lunco:factor:translation_x = {sway}
    double lunco:offset:translation_x = {x}
}}
"""


def cubes(count: int) -> tuple[int, list[tuple[float, float, float]]]:
    """The side of their square, and the x, the y and the gain of each."""
    side = math.ceil(math.sqrt(count))
    return side, [(n % side - (side - 1) / 2, n // side - (side - 1) / 2, (n + 1) / count) for n in range(count)]


def stage(count: int) -> str:
    side, each = cubes(count)
    prims = (CUBE.format(n=n, edge=EDGE, x=x, y=y, gain=gain, sway=SWAY * gain) for n, (x, y, gain) in enumerate(each))
    files = {"Wave.mo": MODEL, "red.wgsl": SHADER, "cubes.usda": HEAD.format(aperture=10 * side) + "".join(prims)}
    for name, text in files.items():
        Path(name).write_text(text)
    return "cubes.usda"


class _Peer:
    """The same cubes in pygfx: one geometry, a material each, and no sorting or antialiasing."""

    def __init__(self, count: int) -> None:
        import pygfx

        (side, self._cubes), box = cubes(count), pygfx.box_geometry(EDGE, EDGE, EDGE)
        self._meshes = [pygfx.Mesh(box, pygfx.MeshBasicMaterial(side="front")) for _ in range(count)]
        self._scene, self._camera = pygfx.Scene().add(*self._meshes), pygfx.OrthographicCamera(side, side)
        self._camera.local.z = 10
        self.resize(SIZE)

    def resize(self, size: tuple[int, int]) -> None:
        import pygfx

        target = pygfx.Texture(dim=2, size=(*size, 1), format="rgba8unorm")
        self._renderer = pygfx.WgpuRenderer(target, pixel_ratio=1, sort_objects=False, ppaa="none")

    def drive(self, wave: float) -> None:
        for mesh, (x, y, gain) in zip(self._meshes, self._cubes, strict=True):
            mesh.material.color = _srgb(gain * wave), _srgb(GREEN), 0.0, 1.0
            mesh.local.position = x + SWAY * gain * wave, y, 0.0

    def render(self) -> np.ndarray:
        self._renderer.render(self._scene, self._camera, flush=False, clear=True)
        return self._renderer.snapshot()


def _srgb(linear: float) -> float:
    return 12.92 * linear if linear <= 0.0031308 else 1.055 * linear ** (1 / 2.4) - 0.055


def _clocks() -> tuple[float, float, float]:
    return time.thread_time(), time.process_time(), time.perf_counter()


def many_gprims() -> None:
    """Until the pixels are back. lunco's time includes the tick; pygfx's leaves out setting the values."""
    if not importlib.util.find_spec("pygfx"):
        print("frames: skipped, since pygfx is not installed")
        return
    print(f"frames: on {gpu.get_device().adapter.info['device']}")
    for count in (1000, 10_000):
        with lunco.open(stage(count)) as sim:
            peer, marks = _Peer(count), []
            for _ in range(WARM + FRAMES):
                marks.append(now := [_clocks()])
                sim.step()
                sim.render(SIZE)
                now.append(_clocks())
                peer.drive(sim.read("/Wave.outputs:y"))
                now.append(_clocks())
                peer.render()
                now.append(_clocks())
            ours, setting, theirs = np.diff(marks[WARM:], axis=1).min(axis=0)
            for n, clock in enumerate(("CPU time of the calling thread", "CPU time with the driver's", "elapsed")):
                show(f"frames, {count:,} gprims, {clock}", ours[n], "pygfx", theirs[n])
            print(f"    setting pygfx's colours and places takes {setting[0]:.3g} s more")
            _check(sim, peer, 8 * cubes(count)[0])


def _check(sim: lunco.Simulation, peer: _Peer, side: int) -> None:
    """Pixel by pixel, but for those on an edge, which only lunco smooths."""
    slots = sim._engine.settled()
    view = view_from(sim._twin.sinks, slots, None, 1)
    ours = sim._twin.renderer.paint(slots, sim.time, view, (side, side)).linear()
    peer.resize((side, side))
    theirs, whole = peer.render(), np.isin(ours[..., 3], (0, 1))
    assert (ours[..., 3] == 1).mean() > EDGE**2 / 2
    assert np.abs(255 * np.vectorize(_srgb)(ours[whole, :3].astype(float)) - theirs[whole, :3]).max() <= 1.5
