"""Runs a twin, samples it frame by frame, and writes the bake."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Tf
from tqdm import tqdm

from lunco.drafts import draft_of, replacing
from lunco.errors import Diagnostic, Place, RunError, refusal
from lunco.graph import Engine
from lunco.live_textures import TextureSpec
from lunco.record.bake.base import base_layer
from lunco.record.bake.poses import Poses, Visibility
from lunco.record.bake.shapes import Instances, Points, shapes_of
from lunco.record.bake.tracks import Channel, Moment, Pen
from lunco.record.bake.values import Values
from lunco.render.scene import Array
from lunco.signals import uninterrupted
from lunco.simulation import Twin
from lunco.simulation.provenance.manifest import manifest
from lunco.simulation.simulation import MOST_TICKS

FORMAT = 1
#: USD holds a whole layer in memory until it is saved.
MOST_BYTES = 2e9


def bake(twin: Twin, engine: Engine, seconds: float, path: Path, fps: Fraction | None = None) -> None:
    """Run `engine` from time 0. A fault or Ctrl-C is raised once the frames before it have been written."""
    file, dt = path.resolve(), twin.stage.dt
    if file.exists() and any(each.exists() and each.samefile(file) for each in twin.stage.assets.files):
        raise refusal("is one of the stage's own files", "Name another file.", Place(str(path)))
    if seconds / dt > MOST_TICKS:
        raise refusal(f"cannot run for {seconds:g} seconds", "Give an earlier --until.")
    last, stride = round(seconds / dt), max(1.0, 1 / (dt * fps)) if fps else 1.0
    frames = math.ceil(round(last / stride, 6)) + 1
    sampler = _Sampler(twin, engine)
    _require_room(sampler.channels, frames, last * dt, Place(str(path)))
    file.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(file):  # a file that cannot be written is refused before any waiting
        pass
    ticks: list[int] = []
    ending = "interrupted"
    try:
        for frame in tqdm(range(frames), path.name, unit="frame", leave=False, delay=1, disable=None):
            engine.step(min(round(frame * stride), last) - engine.frame.tick)
            if engine.frame.tick not in ticks[-1:]:
                with uninterrupted():
                    sampler.sample(engine.settled())
                    ticks.append(engine.frame.tick)
            if engine.ending:
                break
        ending = engine.ending or "complete"
    except RunError as error:
        ending = f"fault: {error}"
        raise
    finally:
        if len(ticks) == sampler.frames > 0:
            with uninterrupted():
                _save(_layer(twin, sampler.channels, ticks, ending, file), file)


def unbaked(twin: Twin) -> Iterator[Diagnostic]:
    """What pictures of the run show, and a bake does not."""
    gprims, place = twin.sinks.scene.gprims, twin.stage.place
    textures = {each.path for gprim in gprims for each in gprim.look.resources if isinstance(each, TextureSpec)}
    for path in sorted(textures):
        remedy = "`lunco render` makes a video that shows it."
        yield Diagnostic("warning", place(path), "is not baked: its texels are simulated", remedy)
    if shaders := sorted({gprim.look.shader.file.name for gprim in gprims if gprim.look.wirable}):
        message = f"the WGSL of {', '.join(shaders)} is not baked, since only lunco draws with it"
        yield Diagnostic("note", Place(twin.stage.file), message, "Another material can read the baked primvars.")


class _Sampler:
    def __init__(self, twin: Twin, engine: Engine) -> None:
        self._sinks, self.frames = twin.sinks, 0
        slots, fed, lights = engine.settled(), engine.frame.flags != 0, twin.sinks.lights
        shapes, scene = list(shapes_of(twin)), twin.sinks.scene
        self._crowds = [each.node for each in shapes if isinstance(each, Instances)]
        self._suns = {
            number: light.node
            for number, (light, first) in enumerate(zip(scene.lights, lights.slots, strict=True))
            if light.kind == "distant" and (fed[first + 4 : first + 6].any() or lights.is_aimed(number, slots))
        }
        shaped = [each.node for each in shapes if isinstance(each, Points)]
        poses = Poses(twin, slots, fed, [*self._crowds, *self._suns.values()], shaped)
        self.channels: list[Channel] = [poses, Visibility(twin, slots, fed), Values(twin, slots, fed), *shapes]

    def sample(self, slots: Array) -> None:
        self.frames += 1
        with self._sinks.placements.still():
            world = self._sinks.world_matrices(slots)
            for node in self._crowds:
                world[node, :3] = np.column_stack([np.eye(3), self._sinks.scene.nodes[node].world[:3, 3]])
            for number, node in self._suns.items():
                towards = self._sinks.lights.towards_sun(number, slots, world)
                turn = Gf.Matrix3d(Gf.Rotation(Gf.Vec3d(*world[node, :3, 2]), Gf.Vec3d(*towards)))
                world[node, :3, :3] = np.array(turn).T @ world[node, :3, :3]
            for channel in self.channels:
                channel.sample(Moment(slots, world))


def _require_room(channels: Sequence[Channel], frames: int, seconds: float, place: Place) -> None:
    costs = [(cost, path) for channel in channels for path, cost in channel.costs.items()]
    each = sum(cost for cost, _ in costs)
    if each * frames > MOST_BYTES:
        message = (
            f"{frames:,} frames could take {each * frames / 1e9:.3g} GB, with the most for {max(costs)[1]}, "
            f"and a bake holds {MOST_BYTES / 1e9:g} GB"
        )
        rate = math.floor((MOST_BYTES / each - 2) / max(seconds, 1e-9))
        raise refusal(message, f"Give {f'--fps {rate} or less' if rate > 0 else 'a low --fps'}, or --until.", place)


def _layer(twin: Twin, channels: Sequence[Channel], ticks: Sequence[int], ending: str, file: Path) -> Sdf.Layer:
    stage = twin.stage
    layer = base_layer(twin, {path for channel in channels for path in channel.costs}, file)
    codes = [round(stage.start + tick * stage.dt * stage.rate, 9) for tick in ticks]
    layer.startTimeCode, layer.endTimeCode = codes[0], codes[-1]
    pen = Pen(layer, codes)
    for channel in channels:
        channel.write(pen)
    own = {"lunco:bakeFormat": FORMAT, "lunco:manifest": json.dumps(manifest(twin)), "lunco:ending": ending}
    layer.customLayerData = {**layer.customLayerData, **own}
    return layer


def _save(layer: Sdf.Layer, file: Path) -> None:
    with replacing(file, file.suffix.lower()) as draft:  # USD chooses the format by the suffix
        try:
            said = "" if layer.Export(str(draft)) else "USD gave no reason"
        except Tf.ErrorException as error:
            said = next((item.commentary for item in error.args if hasattr(item, "commentary")), str(error)).strip()
        if said:
            raise refusal(f"could not be written: {said}", "Check the path and the disk.", Place(str(file)))
