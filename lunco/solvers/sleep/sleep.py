from __future__ import annotations

import copy
import ctypes
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import mujoco
import numpy as np

from lunco.graph import Frame, PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct, indices
from lunco.rigid.carry import row_moves
from lunco.rigid.names import geom_prims
from lunco.rigid.part import Draft, Part, table
from lunco.rigid.world import load_hooks

_ASLEEP = PortLayout([PortSpec("asleep", Role.OUTPUT, description="1 while it is left out of the solve")])
_CONTACTS_EACH = 24
_AWAKE = -1 - mujoco.mjMINAWAKE


class Sleep(Part):
    """MuJoCo finds no contacts for a sleeping body, so this keeps them, for the colliders' ports."""

    code = Path(__file__).with_suffix(".c")

    def __init__(self, sleepers: Mapping[str, bool], speed: float) -> None:
        """`sleepers` says of each body that may sleep whether it starts so."""
        super().__init__("sleep")
        self._sleepers, self._speed = sleepers, speed

    def declare(self, ports: PortRegistry) -> None:
        self._ports = ports
        for path in self._sleepers:
            self.give(ports, path, _ASLEEP)

    def extend(self, draft: Draft) -> None:
        draft.spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
        draft.spec.option.sleep_tolerance = self._speed

    def bind(self, model: Any, data: Any) -> Struct:
        self._model, self._data = model, data
        self._trees = [int(model.body_treeid[model.body(path).id]) for path in self._sleepers]
        model.tree_sleep_policy[:] = mujoco.mjtSleepPolicy.mjSLEEP_NEVER
        model.tree_sleep_policy[self._trees] = mujoco.mjtSleepPolicy.mjSLEEP_ALLOWED
        bodies = table(zip(map(self.slot, self._sleepers), self._trees, strict=True), slot=int, tree=int)
        paths = geom_prims(model)
        found = (self._ports.find(f"{path}.outputs:contact") for path in paths)
        touches, count = np.zeros((_CONTACTS_EACH * len(bodies), 3)), indices([0])
        self.state = [touches, count]
        of_geom = indices(port.slot if port else -1 for port in found)
        return Struct(len(bodies), bodies, of_geom, len(touches), touches, count)

    def reset(self, model: Any, data: Any, frame: Frame) -> None:
        """Each is an island of its own, so what touches one wakes it alone."""
        mujoco.mj_forward(model, data)
        for tree, asleep in zip(self._trees, self._sleepers.values(), strict=True):
            first = model.tree_dofadr[tree]
            if asleep and not data.qvel[first : first + 6].any():
                data.tree_asleep[tree], data.qacc[first : first + 6] = tree, 0
        self._update()

    def _update(self) -> None:
        update = load_hooks(Path(__file__).with_suffix(".c")).update_sleep
        update(*(ctypes.c_void_p(each._address) for each in (self._model, self._data)))

    def row_names(self) -> dict[int, tuple[()]]:
        return {0: (), 1: ()}

    def carry(self, previous: Sleep, frame: Frame) -> None:
        """If a collider has gone, all wake, since it may have held them up."""
        model, data = self._model, self._data
        geoms, trees = (row_moves(previous._model, model, kind) for kind in ("geom", "tree"))
        asleep, data.tree_asleep[:] = data.tree_asleep.copy(), _AWAKE
        self._update()
        mujoco.mj_forward(model, data)
        if len(geoms) == previous._model.ngeom and len(trees) == previous._model.ntree:
            # A sleeping tree holds the number of the next in its island.
            for old, new in trees.items():
                asleep[new] = trees.get(link := previous._data.tree_asleep[old], link)
            touches = previous.state[0][: previous.state[1][0]]
            for row, (first, second, force) in enumerate(touches.tolist()):
                self.state[0][row] = geoms[int(first)], geoms[int(second)], force
            self.state[1][0] = len(touches)
        else:
            asleep[list(trees.values())] = _AWAKE
        data.tree_asleep[:] = asleep
        data.qacc[asleep[model.dof_treeid] >= 0] = 0
        self._update()

    def explain(self, status: int, model: Any, data: Any) -> str:
        return f"bodies that may sleep touch over {_CONTACTS_EACH} things each; remove LunCoSleepAPI"

    def save(self) -> object:
        """What MuJoCo knows of a sleeping body is not part of its state, so all of its data is kept."""
        return super().save(), copy.copy(self._data)

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        return {}  # `World` takes which bodies sleep, and the rest follows from their poses

    def restore(self, state: object) -> None:
        own, data = cast(tuple[object, Any], state)
        super().restore(own)
        mujoco.mj_copyData(self._data, self._model, data)
