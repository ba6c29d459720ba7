"""The rigid solver's state in a form that holds no slot, address or number of MuJoCo's that `bind` has put there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lunco.graph.hashing import path_in
from lunco.rigid.carry import DATA, array_kinds, row_names

if TYPE_CHECKING:
    from lunco.rigid.world import World


class Fingerprint:
    """It knows the prim of each row of each array. A row that all prims share has the root for its prim."""

    def __init__(self, world: World) -> None:
        self._world, built = world, world.built
        rows, kinds = row_names(built.model), array_kinds(built.model, built.data)
        self._prims = {kind: list(map(path_in, names)) for kind, names in rows.items()}
        self._part_prims: list[list[list[str]]] = []
        for part in world.parts:
            given, own = part.row_names(), path_in(part.name)
            self._part_prims.append([])
            for index, array in enumerate(part.state):
                kind = kinds.get(array.ctypes.data)
                names = given.get(index, rows.get(kind, ()) if kind else list(part.blocks))
                prims = list(map(path_in, names)) if len(names) == len(array) else ["/"] * len(array)
                self._part_prims[-1].append([own if prim == "/" else prim for prim in prims])

    def take(self, within: Callable[[str], bool]) -> dict[str, object]:
        built, found = self._world.built, dict[str, Any]()

        def chosen(prims: Sequence[str]) -> NDArray[np.intp]:
            return np.arange(len(prims)) if within("/") else np.flatnonzero(list(map(within, prims)))

        for field, kind in DATA.items():
            if len(rows := chosen(self._prims[kind])):
                found[field] = getattr(built.data, field)[rows]
        if len(rows := chosen(self._prims["tree"])):
            asleep = built.data.tree_asleep[rows]  # a sleeping tree holds the number of the next in its island
            found["tree_asleep"] = asleep if within("/") else np.minimum(asleep, 0)
        for part, bound, prims in zip(self._world.parts, built.bound, self._part_prims, strict=True):
            own: list[object] = [
                _changes(array[rows], first[rows])
                for array, first, each in zip(part.state, bound, prims, strict=True)
                if len(rows := chosen(each))
            ]
            if own := own + list(part.fingerprint(within).items()):
                found.setdefault(f"part '{part.name}'", []).append(own)
        return found


def _changes(values: NDArray[Any], first: NDArray[Any]) -> object:
    if values.dtype.names:
        return [_changes(values[column], first[column]) for column in values.dtype.names]
    return values != first, np.where(values != first, values, 0)
