"""Orders and spaces the items of each column, so that the links between columns seldom cross and run level."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field

_LEFT, _RIGHT = 0, 1
_SWEEPS = 12
_SLACK = 120  # height beyond the tallest column's; without a bound, the columns drift into a diagonal
_WORK = 200_000  # links times sweeps, so that a large graph gets fewer sweeps


@dataclass(eq=False)
class Item:
    """A box, or a lane that carries a wire across a column."""

    height: float
    #: Free space above and below.
    margin: float
    pins: list[Pin] = field(default_factory=list)
    #: Groups of pins that may trade places.
    groups: list[list[Pin]] = field(default_factory=list)
    top: float = 0.0

    def pin(self, offset: float) -> Pin:
        self.pins.append(Pin(self, offset))
        return self.pins[-1]


@dataclass(eq=False)
class Pin:
    item: Item
    offset: float
    #: The pins that it is linked to in the columns to its left and right.
    links: tuple[list[Pin], list[Pin]] = field(default_factory=lambda: ([], []))

    @property
    def y(self) -> float:
        return self.item.top + self.offset

    def link(self, right: Pin) -> None:
        self.links[_RIGHT].append(right)
        right.links[_LEFT].append(self)


def stack(columns: Sequence[list[Item]]) -> None:
    """Set every item's `top`, from 0 down, and the offsets of pins within their groups."""
    items = [item for column in columns for item in column]
    pins = [pin for item in items for pin in item.pins]
    sweeps = max(2, min(_SWEEPS, _WORK // (4 * len(pins) or 1)))
    room = _SLACK + max(sum(item.height + 2 * item.margin for item in column) for column in columns)
    for column in columns:
        _space(column, dict.fromkeys(column, room / 2), room)
    tried = []
    for sweep in range(2 * sweeps):  # each item goes to the mean height of its neighbours on one side
        side = _LEFT if sweep % 2 else _RIGHT
        for column in columns[:: 1 if side == _LEFT else -1]:
            for item in column:
                _order_pins(item, side)
            wishes = {item: _wish(item, (side,)) for item in column}
            column.sort(key=lambda item: _height(item.pins, side) or item.top + item.height / 2)
            _space(column, wishes, room)
        tried.append((sum(map(_crossings, columns)), [item.top for item in items], [pin.offset for pin in pins]))
        if not tried[-1][0]:
            break
    _, tops, offsets = min(tried, key=lambda attempt: attempt[0])
    for item, top in zip(items, tops, strict=True):
        item.top = top
    for pin, offset in zip(pins, offsets, strict=True):
        pin.offset = offset
    for column in columns:
        column.sort(key=lambda item: item.top)
    for sweep in range(2 * sweeps):
        for column in columns[:: 1 if sweep % 2 else -1]:
            _space(column, {item: _wish(item, (_LEFT, _RIGHT)) for item in column}, room)
    for column in columns:  # a lane runs straight on where there is room
        _space(column, {item: item.top if item.height else _wish(item, (_LEFT,)) for item in column}, room)
    least = min(item.top for item in items)
    for item in items:
        item.top = round(item.top - least)


def _height(pins: Sequence[Pin], side: int) -> float | None:
    heights = [other.y for pin in pins for other in pin.links[side]]
    return sum(heights) / len(heights) if heights else None


def _order_pins(item: Item, side: int) -> None:
    for group in item.groups:
        linked = [pin for pin in group if pin.links[side]]
        offsets = sorted(pin.offset for pin in linked)
        linked.sort(key=lambda pin: (_height([pin], side), pin.offset))
        for pin, offset in zip(linked, offsets, strict=True):
            pin.offset = offset


def _wish(item: Item, sides: Sequence[int]) -> float:
    """The top at which its links would be most nearly level."""
    tops = [other.y - pin.offset for pin in item.pins for side in sides for other in pin.links[side]]
    return sum(tops) / len(tops) if tops else item.top


def _space(column: Sequence[Item], wishes: dict[Item, float], room: float) -> None:
    """The tops nearest to the wishes that keep order and margins within `room`. Items that collide move as one."""
    blocks: list[tuple[float, int]] = []  # the sum of the wished shifts, and the count
    packed, depth = [], 0.0
    for item in column:
        packed.append(depth + item.margin)
        depth += item.height + 2 * item.margin
        total, count = wishes[item] - packed[-1], 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
            above = blocks.pop()
            total, count = total + above[0], count + above[1]
        blocks.append((total, count))
    shifts = (min(max(0, total / count), room - depth) for total, count in blocks for _ in range(count))
    for item, top, shift in zip(column, packed, shifts, strict=True):
        item.top = top + shift


def _crossings(column: Sequence[Item]) -> int:
    """Among the links to the next column."""
    links = sorted((pin.y, other.y) for item in column for pin in item.pins for other in pin.links[_RIGHT])
    ends: list[float] = []
    count = 0
    for _, end in links:
        position = bisect.bisect_right(ends, end)
        count += len(ends) - position
        ends.insert(position, end)
    return count
