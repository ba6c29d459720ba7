"""Keeps the survivors' state through a spawn or a despawn."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco import gpu
from lunco.errors import refusal
from lunco.stage.arrays import Indices
from lunco.swarm.layout import ALIVE, CLEARANCE, KIND, PAIRS, PAIRS_SHIFT, Layout, Rows
from lunco.swarm.solver import MOST_PAIRS, Solver
from lunco.swarm.surroundings import Surroundings

OTHER = np.uint32(0x3FFFFFF)


def survivors(before: Layout, after: Layout) -> Indices:
    """For each body from before, its number now, or -1."""
    numbers = np.full(before.count, -1)
    for group in before.groups:
        if group.path in after.numbers and len(old := before.span(group.path)) == len(new := after.span(group.path)):
            numbers[old.start : old.stop] = np.arange(new.start, new.stop)
    return numbers


def carried_rows(previous: Solver, after: Layout, was_around: Surroundings, around: Surroundings) -> Rows:
    """Raises `InputError` for what cannot be carried."""
    before, old, new = previous.layout, previous.rows(), dict(after.initial_rows())
    was, will = ((*each.gravity, each.substeps, each.delay) for each in (before.settings, after.settings))
    if was != will:
        message = "this would change the gravity, the substeps or the delay of GPU bodies"
        raise refusal(message, "Leave the PhysicsScene as it is.")
    numbers = survivors(before, after)
    sources = np.flatnonzero(numbers >= 0)
    targets, positions = numbers[sources], before.lattice.decode(old["places"][sources])
    if len(lost := targets[~after.lattice.holds(positions) & (old["spins"][sources, 3] >= ALIVE)]):
        message = f"this would leave {after.name_of(lost[0])} beyond the {after.lattice.reach:.3g} m that are in range"
        raise refusal(message, "Remove that body first. The range shrinks with the thinnest body.")
    kinds = new["spins"][:, 3] & KIND
    for name, rows in old.items():
        new[name][targets] = rows[sources]
    new["spins"][:, 3] = new["spins"][:, 3] & ~np.uint32(KIND) | kinds
    new["places"][targets] = after.lattice.encode(positions)
    new["notes"] &= ~np.uint32(PAIRS | CLEARANCE)
    if before.collides.any() and after.collides.any():
        pairs = gpu.read(previous.buffers["pairs"], "4u4", MOST_PAIRS * before.count).reshape(MOST_PAIRS, -1, 4)
        new["pairs"] = np.zeros((MOST_PAIRS, after.count, 4), np.uint32)
        keepers, memories = _memories(pairs, old["notes"], numbers, after)
        slots = np.arange(len(keepers)) - np.searchsorted(keepers, keepers)
        fits = slots < MOST_PAIRS - bool(around.reacting)
        new["pairs"][slots[fits], keepers[fits]] = memories[fits]
        new["notes"] |= np.bincount(keepers[fits], minlength=after.count).astype(np.uint32) << PAIRS_SHIFT
        if was_around.reacting and around.reacting:
            now = {path: number for number, path in enumerate(around.moving, 1)}
            owners, grips = np.array([0, *(now.get(path, 0) for path in was_around.moving)]), pairs[-1, sources]
            grips[:, 0] = owners[grips[:, 0]]
            new["pairs"][-1, targets] = grips
    return new


def _memories(
    pairs: NDArray[np.uint32], notes: NDArray[Any], numbers: Indices, after: Layout
) -> tuple[Indices, NDArray[np.uint32]]:
    """The contacts between survivors that remember something, each with the body that keeps it, and in that order.

    Which of two bodies keeps a pair may change with their numbers and with the sizes of the others. Where it may, both
    are given the memory. The pairs are found again before they act, which drops the one too many.
    """
    listed = np.arange(MOST_PAIRS)[:, np.newaxis] < (notes & PAIRS) >> PAIRS_SHIFT
    slots, keepers = np.nonzero(listed & (pairs[..., 0] > OTHER))
    rows = pairs[slots, keepers]
    first, second = numbers[keepers], numbers[rows[:, 0] & OTHER]
    rows, first, second = (each[(first >= 0) & (second >= 0)] for each in (rows, first, second))
    unlike = (after.kind[first] != after.kind[second]) | (after.scale[first] != after.scale[second])
    opposite = rows[unlike]
    opposite.view(np.int16)[:, 2:] *= -1
    rows, others = np.vstack([rows, opposite]), np.concatenate([second, first[unlike]])
    rows[:, 0] = rows[:, 0] & ~OTHER | others.astype(np.uint32)
    order = np.argsort(keepers := np.concatenate([first, second[unlike]]), kind="stable")
    return keepers[order], rows[order]
