"""Gives a diagram its geometry: boxes in columns, and a route for each arrow. Units are pixels, and y points down."""

from __future__ import annotations

import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lunco.explain.diagram import Arrow, Box, Diagram
from lunco.explain.layering import columns, pieces
from lunco.explain.stacking import Item, Pin, stack

FONT, HEADER, ROW, PADDING = 12, 36, 18, 8
_LANE, _STUB, _BETWEEN_PIECES = 9, 14, 40
#: An arrow over more columns than this is not drawn all the way. That bounds the work, and nobody could follow it.
_LONGEST = 16

Point = tuple[float, float]


@dataclass(frozen=True)
class PlacedBox:
    box: Box
    x: float
    y: float
    width: float
    height: float
    #: The middle of each row, by its address.
    rows: Mapping[str, float]


@dataclass(frozen=True)
class Route:
    arrow: Arrow
    #: From source to sink. Neighbours at different heights are joined by a curve that is level at both, which is a
    #: U-turn if they have the same x. An arrow that is too long to draw has two stubs in place of one stroke.
    strokes: tuple[tuple[Point, ...], ...]


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    boxes: tuple[PlacedBox, ...]
    routes: tuple[Route, ...]
    #: What is written left of a row, by its address.
    labels: Mapping[str, str]


def text_width(text: str) -> float:
    """In a monospaced font of size `FONT`."""
    return 0.61 * FONT * sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def lay_out(diagram: Diagram) -> Layout:
    """Values flow from left to right. Pieces that no arrow joins go one below the other."""
    boxes = {box.prim: box for box in diagram.boxes}
    groups = pieces(boxes, (arrow.prims for arrow in diagram.arrows))
    group_of = {prim: number for number, group in enumerate(groups) for prim in group}
    arrows: dict[int, list[Arrow]] = defaultdict(list)
    for arrow in diagram.arrows:
        arrows[group_of[arrow.prims[0]]].append(arrow)
    placed: list[PlacedBox] = []
    routes: list[Route] = []
    labels: dict[str, str] = {}
    width = top = 0.0
    for number, group in enumerate(groups):
        piece = _Piece([boxes[prim] for prim in group], arrows[number]).finish(top)
        placed += piece.boxes
        routes += piece.routes
        labels |= piece.labels
        width, top = max(width, piece.width), top + piece.height + _BETWEEN_PIECES
    return Layout(width, max(0, top - _BETWEEN_PIECES), tuple(placed), tuple(routes), labels)


class _Piece:
    """An arrow crosses each column in a lane, which the arrows from one port share.

    One that points back turns into a lane under its source, and out of a lane under its sink.
    """

    def __init__(self, boxes: Sequence[Box], arrows: Sequence[Arrow]) -> None:
        self._boxes = boxes
        weights: dict[tuple[str, str], float] = defaultdict(float)
        for arrow in arrows:
            if not arrow.physical:
                weights[arrow.prims] += 4 if arrow.immediate else 0.5 if arrow.delayed else 1
        self._column = columns((box.prim for box in boxes), weights, (a.prims for a in arrows if a.physical))
        self._stacks: list[list[Item]] = [[] for _ in range(max(self._column.values()) + 1)]
        self._items: dict[str, Item] = {}
        self._pins: dict[str, Pin] = {}
        self._lanes: dict[tuple[str, int, bool], Pin] = {}
        self._under: dict[tuple[str, str], Pin] = {}
        self._linked: set[tuple[Pin, Pin]] = set()
        self._far: dict[str, list[str]] = defaultdict(list)
        self._labels = {row.address: row.label for box in boxes for row in box.rows if row.label}
        back = [a for a in arrows if not a.physical and self._column[a.prims[0]] >= self._column[a.prims[1]]]
        turning = {end for arrow in back for end in (arrow.source, arrow.sink)}
        for box in boxes:
            self._add(box, turning)
        self._paths = [self._thread(arrow) for arrow in arrows]
        for sink, (source, *others) in self._far.items():
            more = f" and {len(others)} more" if others else ""
            self._labels[sink] = f"from {source}{more} {self._labels.get(sink, '')}".rstrip()

    def _add(self, box: Box, turning: set[str]) -> None:
        """Rows that are `turning` back come last on their side, near the lanes under the box."""
        item = self._items[box.prim] = Item(_height(box), margin=9)
        self._stacks[self._column[box.prim]].append(item)
        for _, rows in itertools.groupby(box.rows, lambda row: row.side):
            addresses = [row.address for row in rows]
            for last in (False, True):
                group = {
                    a: item.pin(HEADER + ROW * (len(item.pins) + 0.5)) for a in addresses if (a in turning) == last
                }
                self._pins |= group
                item.groups.append(list(group.values()))

    def _thread(self, arrow: Arrow) -> tuple[Arrow, str, str, list[tuple[int, Pin]] | None]:
        """Its ends, and the lanes between them with their columns; None if it is too long."""
        (source, first), (sink, last) = zip(
            (arrow.source, arrow.sink), (self._column[prim] for prim in arrow.prims), strict=True
        )
        if arrow.physical and last < first:
            source, first, sink, last = sink, last, source, first
        if abs(last - first) > _LONGEST:
            self._far[sink].append(source)
            return arrow, source, sink, None
        if first < last:
            lanes = [(column, self._lane(source, column, False)) for column in range(first + 1, last)]
            chain = [self._pins[source], *(pin for _, pin in lanes), self._pins[sink]]
        else:
            lanes = [(first, self._lane_under(arrow.prims[0], source))]
            if last < first:
                lanes += [(column, self._lane(source, column, True)) for column in range(first - 1, last, -1)]
                lanes.append((last, self._lane_under(arrow.prims[1], source)))
            chain = [pin for _, pin in reversed(lanes)]
        for left, right in itertools.pairwise(chain):
            if (left, right) not in self._linked:
                self._linked.add((left, right))
                left.link(right)
        return arrow, source, sink, lanes

    def _lane(self, source: str, column: int, back: bool) -> Pin:
        if (source, column, back) not in self._lanes:
            self._stacks[column].append(item := Item(0, margin=_LANE / 2))
            self._lanes[source, column, back] = item.pin(0)
        return self._lanes[source, column, back]

    def _lane_under(self, prim: str, source: str) -> Pin:
        if (prim, source) not in self._under:
            item = self._items[prim]
            item.height += _LANE
            self._under[prim, source] = item.pin(item.height)
        return self._under[prim, source]

    def finish(self, top: float) -> Layout:
        stack(self._stacks)
        count = len(self._stacks)
        widths, run_ins, climbs = [0.0] * count, [float(_STUB)] * count, [0.0] * count
        for box in self._boxes:
            column = self._column[box.prim]
            texts = (box.prim, box.title, *(row.text for row in box.rows))
            widths[column] = max(widths[column], round(max(map(text_width, texts))) + 2 * PADDING)
            labels = (self._labels.get(row.address, "") for row in box.rows)
            run_ins[column] = max(run_ins[column], round(max(map(text_width, labels))) + _STUB)
        for column, items in enumerate(self._stacks):
            rises = (abs(pin.y - other.y) for item in items for pin in item.pins for other in pin.links[1])
            climbs[column] = round(min(240, 36 + max(rises, default=0) / 4))
        lefts, x = [], 2.0 * _STUB
        for run_in, width, climb in zip(run_ins, widths, climbs, strict=True):
            lefts.append(x + run_in)
            x += run_in + width + climb
        rights = [left + width for left, width in zip(lefts, widths, strict=True)]

        routes = []
        for arrow, source, sink, lanes in self._paths:
            first, last = (self._column[address.partition(".")[0]] for address in (source, sink))
            start, end = (rights[first], top + self._pins[source].y), (lefts[last], top + self._pins[sink].y)
            arrival = ((lefts[last] - run_ins[last], end[1]), end)
            if lanes is None:
                routes.append(Route(arrow, ((start, (start[0] + _STUB, start[1])), arrival)))
                continue
            points = [start]
            for column, pin in lanes:
                ends = [(lefts[column] - run_ins[column], top + pin.y), (rights[column], top + pin.y)]
                points += ends if first < last else ends[::-1]
            routes.append(Route(arrow, ((*points, *arrival),)))
        boxes = tuple(
            PlacedBox(
                box,
                lefts[self._column[box.prim]],
                top + self._items[box.prim].top,
                widths[self._column[box.prim]],
                _height(box),
                {row.address: top + self._pins[row.address].y for row in box.rows},
            )
            for box in self._boxes
        )
        height = max(item.top + item.height for items in self._stacks for item in items)
        return Layout(x, height, boxes, tuple(routes), self._labels)


def _height(box: Box) -> float:
    return HEADER + ROW * len(box.rows) + 3
