"""Some rows of a placer, and the kernels over them. The CPU's work does not grow with their number."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lunco.gpu import Readback, get_device, make_buffer, own_program, write
from lunco.placements import PLACEMENT
from lunco.render.buffers import instance_rows
from lunco.render.placed.sources import Rows, Source, bulk, matrices_of
from lunco.render.scene import Array, Indices, Mask
from lunco.stage.arrays import inverses, moved_boxes

WGSL = Path(__file__).with_name("wgsl")
#: The structs of members.wgsl.
_MEMBER = np.dtype([("row", "u4"), ("local", "u4"), ("number", "u4"), ("key", "f4")])
_TALLY = np.dtype([("low", "f4", 4), ("high", "f4", 4), ("bins", "u4", 12)])
_JOB = np.dtype(
    [
        *[("shift", "f4", 3), ("count", "u4"), ("centre", "f4", 3), ("threads", "u4")],
        *[("half", "f4", 3), ("radius", "f4"), ("middle", "f4", 3), ("fence", "f4")],
        *[("planes", "f4", (4, 4)), ("limits", "f4", 4)],
        *[("pixels", "f4"), ("orthographic", "u4"), ("samples", "u4"), ("first", "u4")],
    ]
)
_THREADS, _SAMPLES = 4096, 512
_SURVEY = "survey", "add_up"
_NEAR = 64.0  # m; from an origin within this, float32 is good to 4 µm
NOWHERE = np.full((2, 3), np.nan)


class Sight(NamedTuple):
    """How a picture sees."""

    eye: Array
    clip_from_eye: Array
    #: Across a metre: 1 m away, or anywhere if it is orthographic.
    pixels: float
    orthographic: bool


class Members:
    """Each row has one member for each of some local frames. At first they are points."""

    def __init__(self, source: Source, rows: ArrayLike, each: int = 1, colours: Array | None = None) -> None:
        """`colours` has one for each member, or one for all."""
        members = np.zeros(np.size(rows) * each, _MEMBER)
        members["row"], members["number"] = np.repeat(rows, each), np.arange(len(members))
        members["local"] = members["number"] % each
        self._source, self.count, self._threads = source, len(members), min(len(members), _THREADS)
        self._job, self._program = np.zeros(1, _JOB), own_program(WGSL / "members.wgsl")
        self._job["count"], self._job["threads"] = self.count, self._threads
        self._readback: Readback[None] = Readback()
        self._bound: dict[str, Any] = {}
        self._buffers = {
            "job": make_buffer(self._job),
            "locals": make_buffer(144 * each),
            "colours": make_buffer(np.array(np.ones((1, 4)) if colours is None else colours, np.float32)),
            "members": make_buffer(members, "a crowd"),
            "samples": make_buffer(PLACEMENT.itemsize),
            "tallies": make_buffer(_TALLY.itemsize * (self._threads + 1)),
            "instances": make_buffer(144),
        }
        self.shape(np.zeros((2, 3)), np.tile(np.eye(3), (each, 1, 1)), np.zeros((each, 3)))

    def shape(self, box: Array, linear: Array, offsets: Array) -> None:
        """The box of their geometry, and each local frame in its row's."""
        self._job["centre"], self._job["half"] = box.mean(axis=0), np.ptp(box, axis=0) / 2
        self._reach = float(np.abs(moved_boxes(box, linear, offsets)).max())
        inverse, _ = inverses(linear)
        rows = instance_rows(linear, inverse, np.ones(4))
        rows[:, 3, :3], rows[:, 7, :3] = offsets, -np.einsum("nij,nj->ni", inverse, offsets)
        write(self._buffers["locals"], rows)

    def look(self, sight: Sight, radius: float, limits: ArrayLike) -> None:
        """For the bins: the radius of their geometry in m, and those in pixels below which each mesh will do."""
        x, y, _, w = sight.clip_from_eye
        self._job["planes"], self._job["radius"], self._job["limits"] = [w + x, w - x, w + y, w - y], radius, limits
        self._job["pixels"], self._job["orthographic"] = sight.pixels, sight.orthographic

    def _encode(self, rows: Rows, origin: Array, *entries: str) -> Any:
        """Submit the encoder before the next call, which writes the job anew."""
        self._job["shift"] = rows.origin - origin
        write(self._buffers["job"], self._job)
        if (bound := self._buffers | {"rows": rows.buffer}) != self._bound:
            self._bound, self._group = bound, self._program.bind(bound)
        encoder = get_device().create_command_encoder()
        computing = encoder.begin_compute_pass()
        computing.set_bind_group(0, self._group)
        for entry in entries:
            threads = {"take_samples": int(self._job["samples"][0]), "add_up": 1}.get(entry, self._threads)
            self._program.dispatch(computing, entry, -(-threads // 64))
        computing.end()
        return encoder

    def _run(self, entry: str, rows: Rows, origin: Array) -> None:
        get_device().queue.submit([self._encode(rows, origin, entry).finish()])

    def _fetch(self, rows: Rows, origin: Array, most: int, *entries: str) -> tuple[np.ndarray, np.ndarray]:
        """Up to so many rows, and the totals after some more kernels, with one wait for the device."""
        self._job["samples"] = count = min(most, self.count)
        if self._buffers["samples"].size < PLACEMENT.itemsize * count:
            self._buffers["samples"] = make_buffer(PLACEMENT.itemsize * count)
        parts = [
            (self._buffers["samples"], 0, PLACEMENT.itemsize * count),
            (self._buffers["tallies"], _TALLY.itemsize * self._threads, _TALLY.itemsize),
        ]
        self._readback.send(self._encode(rows, origin, "take_samples", *entries), None, parts)
        samples, totals = self._readback.receive()[1]
        return np.frombuffer(samples, PLACEMENT), np.frombuffer(totals, _TALLY)

    def _sample(self, rows: Rows, most: int) -> tuple[Array, Mask]:
        return matrices_of(self._fetch(rows, rows.origin, most)[0], rows.origin)

    def middle(self) -> Array:
        """A point of the world among those that are shown."""
        matrices, shown = self._sample(self._source.rows(self._source.anchor), _SAMPLES)
        return np.median(matrices[shown, :3, 3], axis=0) if shown.any() else self._source.anchor

    def poses(self) -> tuple[Array, Mask]:
        """Each one's row, read back: its matrix in the world, and whether it is shown."""
        matrices, shown = self._sample(self._source.rows(anchor := self._source.anchor), self.count)
        if shown.any() and np.abs((middle := np.median(matrices[shown, :3, 3], axis=0)) - anchor).max() > _NEAR:
            return self._sample(self._source.rows(middle), self.count)
        return matrices, shown

    def survey(self, rows: Rows, origin: Array, spreads: float | None, *then: str) -> tuple[Array, list[int]]:
        """Their box from `origin`, or NaN, and the count in each bin. `then` are kernels to follow.

        The box leaves out those that are over so many `spreads` from the middle.
        """
        self._job["fence"] = 3e38
        samples, totals = self._fetch(rows, origin, _SAMPLES if spreads else 0, *_SURVEY, *then)
        box, numbers = _box(totals), samples.view(np.float32).reshape(-1, 12)[:, :11]
        if spreads and len(samples := samples[np.isfinite(numbers).all(axis=1) & (samples["shown"] != 0)]):
            middle, spread = bulk(samples["position"] + (rows.origin - origin))
            fence = spreads * (spread + 2 * self._reach * float(np.abs(samples["scale"][:, :3]).max()))
            if not (np.abs(box - middle) <= fence).all():
                self._job["middle"], self._job["fence"] = middle, min(fence, 3e38)
                box = _box(self._fetch(rows, origin, 0, *_SURVEY)[1])
        return box, totals["bins"][0].tolist()

    def box(self, spreads: float | None) -> Array:
        """In the world, or NaN."""
        origin = self.middle()
        return np.asarray(self.survey(self._source.rows(origin), origin, spreads)[0] + origin)

    def scatter(self, rows: Rows, eye: Array, spreads: float, instances: Any, first: int) -> tuple[Array, list[int]]:
        """As `survey`, and it writes the instances from `first` on, bin by bin."""
        self._buffers["instances"], self._job["first"] = instances, first
        return self.survey(rows, eye, spreads, "scatter")

    def sort(self, rows: Rows, eye: Array) -> None:
        """From far to near."""
        self._run("measure", rows, eye)
        program, encoder = own_program(WGSL / "sorting.wgsl"), get_device().create_command_encoder()
        stage, merges = make_buffer(np.array([self.count, 2, 2], np.uint32)), (self.count - 1).bit_length()
        computing = encoder.begin_compute_pass()
        computing.set_bind_group(0, program.bind(self._buffers | {"stage": stage}))
        for _ in range(merges * (merges + 1) // 2):
            program.dispatch(computing, "exchange", -(-self.count // 256))
            program.dispatch(computing, "go_on", 1)
        computing.end()
        get_device().queue.submit([encoder.finish()])

    def carry(self, eye: Array, instances: Any, numbers: Indices, rows: Indices) -> None:
        """Take some instances from the frames of these rows to the eye's. They become the members."""
        members = np.zeros(len(rows), _MEMBER)
        members["row"], members["number"], self._job["count"] = rows, numbers, len(rows)
        write(self._buffers["members"], members)
        self._buffers["instances"] = instances
        self._run("carry", self._source.rows(eye), eye)


def _box(totals: np.ndarray) -> Array:
    box = np.array([totals["low"][0, :3], totals["high"][0, :3]], np.float64)
    return box if (box[0] <= box[1]).all() else NOWHERE
