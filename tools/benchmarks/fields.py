"""Texture simulations: a five-point stencil on 4096² floats."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np
import wgpu

import lunco
from lunco import gpu
from tools.benchmarks.timing import lacks_gpu, show, tick_time

SIDE, RATE, ROUNDS = 4096, 0.2, 5
_STAGE = """#usda 1.0
def LunCoTexture "Heat" {{
    int2 lunco:texture:size = ({side}, {side})
    token lunco:texture:format = "r32float"
    bool lunco:texture:doubleBuffered = true
}}
def LunCoTextureSimulation "Run" {{
    rel lunco:simulation:steps = </Run/Spread>
    def LunCoUpdateStep "Spread" {{
        asset info:wgsl:sourceAsset = @spread.wgsl@
        rel lunco:step:target = </Heat>
        int lunco:step:repeat = {passes}
    }}
}}
"""
_PROBE = 'def LunCoTextureProbe "Probe" {\n    rel lunco:probe:texture = </Heat>\n}\n'
_RULE = f"""fn update(texel: vec2<i32>) -> vec4<f32> {{
    let here = load_clamp(previous, texel);
    let beside = load_clamp(previous, texel + vec2(1, 0)) + load_clamp(previous, texel - vec2(1, 0));
    let above = load_clamp(previous, texel + vec2(0, 1)) + load_clamp(previous, texel - vec2(0, 1));
    return here + {RATE} * (beside + above - 4.0 * here);
}}
"""
_COPY = """@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var copy: texture_storage_2d<r32float, write>;
@compute @workgroup_size(32, 8) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    textureStore(copy, id.xy, textureLoad(source, id.xy, 0));
}
"""


def _open(passes: int, more: str = "") -> lunco.Simulation:
    Path("spread.wgsl").write_text(_RULE)
    Path(name := f"stencil{passes}{len(more)}.usda").write_text(_STAGE.format(side=SIDE, passes=passes) + more)
    return lunco.open(name)


def _check(sim: lunco.Simulation, field: np.ndarray, passes: int) -> None:
    """One corner, beside NumPy. The cut's effect goes a texel a pass."""
    sim.texture("/Heat").write(field)
    sim.step(1)
    corner = field[: 2 * passes, : 2 * passes].astype(float)
    for _ in range(passes):
        wide = np.pad(corner, 1, "edge")
        corner += RATE * (wide[2:, 1:-1] + wide[:-2, 1:-1] + wide[1:-1, 2:] + wide[1:-1, :-2] - 4 * corner)
    assert np.allclose(sim.texture("/Heat").read()[:passes, :passes, 0], corner[:passes, :passes], atol=1e-6)


def _copy_time(field: np.ndarray, *, kernel: bool, copies: int = 200) -> float:
    """The device's time for one, by a bare kernel or by the copy command."""
    device, size, uses = gpu.get_device(), (SIDE, SIDE, 1), wgpu.TextureUsage
    usage = uses.COPY_SRC | uses.COPY_DST | uses.TEXTURE_BINDING | uses.STORAGE_BINDING
    pair = [device.create_texture(size=size, format="r32float", usage=usage) for _ in range(2)]
    device.queue.write_texture({"texture": pair[0]}, field, {"bytes_per_row": 4 * SIDE}, size)
    encoder, mark = device.create_command_encoder(), gpu.make_buffer(16)
    if kernel:
        pipeline = device.create_compute_pipeline(
            layout="auto", compute={"module": device.create_shader_module(code=_COPY)}
        )
        computing = encoder.begin_compute_pass()
        computing.set_pipeline(pipeline)
        for number in range(copies):
            entries = [{"binding": n, "resource": pair[(number + n) % 2].create_view()} for n in range(2)]
            computing.set_bind_group(
                0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
            )
            computing.dispatch_workgroups(SIDE // 32, SIDE // 8)
        computing.end()
    for number in range(0 if kernel else copies):
        encoder.copy_texture_to_texture({"texture": pair[number % 2]}, {"texture": pair[1 - number % 2]}, size)
    commands = encoder.finish()
    gpu.read(mark, "u1")
    start = time.perf_counter()
    device.queue.submit([commands])
    gpu.read(mark, "u1")
    return (time.perf_counter() - start) / copies


def stencil() -> None:
    """Whole ticks beside the device's time for copies, and with a probe at delay 2 beside the same without."""
    if lacks_gpu("stencil"):
        return
    field = np.random.default_rng(1).random((SIDE, SIDE), np.float32)
    copy, command = (min(_copy_time(field, kernel=kernel) for _ in range(3)) for kernel in (True, False))
    print(f"    the copy command takes {command:.3g} s")
    for passes in (64, 16, 1):
        with _open(passes) as plain, _open(passes, _PROBE) as probed:
            for sim in (plain, probed):
                _check(sim, field, passes)
            rounds = [[tick_time(sim, max(50, 1024 // passes)) for sim in (plain, probed)] for _ in range(ROUNDS)]
            without, with_probe = np.min(rounds, axis=0)
            show(f"stencil, a pass at {passes} a tick", without / passes, "a kernel that copies the texture", copy)
            show("    a tick with a probe", with_probe, "without", without)
