"""Questions about the last completed step. They work on a copy, so asking changes no run."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from lunco.rigid.names import prim_of
from lunco.rigid.poses import Array
from lunco.text import is_within

_TOUCHING = 1e-6  # m


@dataclass(frozen=True)
class RayHit:
    """Where a ray meets a collider, in the world and in metres."""

    prim: str
    distance: float
    position: tuple[float, ...]
    normal: tuple[float, ...]


@contextmanager
def posed(model: Any, data: Any) -> Iterator[Any]:
    """A copy of `data` in which everything is awake, and all that follows from positions is worked out."""
    flags = model.opt.enableflags
    model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    try:
        scratch = mujoco.MjData(model)
        scratch.qpos, scratch.qvel, scratch.eq_active = data.qpos, data.qvel, data.eq_active
        mujoco.mj_fwdPosition(model, scratch)
        yield scratch
    finally:
        model.opt.enableflags = flags


def is_below(path: str, roots: Collection[str]) -> bool:
    return any(is_within(path, root) for root in roots)


def _prim(model: Any, geom: int, flex: int = -1) -> str:
    name = mujoco.mj_id2name(
        model, *((mujoco.mjtObj.mjOBJ_GEOM, geom) if geom >= 0 else (mujoco.mjtObj.mjOBJ_FLEX, flex))
    )
    return prim_of(name or "")


def raycast(
    model: Any, data: Any, origin: Array, direction: Array, reach: float, ignored: Collection[str]
) -> RayHit | None:
    """`direction` has unit length."""
    found, normal, colours = np.zeros(1, np.int32), np.zeros(3), model.geom_rgba.copy()
    if ignored:  # rays pass what is wholly transparent
        model.geom_rgba[[geom for geom in range(model.ngeom) if is_below(_prim(model, geom), ignored)], 3] = 0
    try:
        distance = mujoco.mj_ray(model, data, origin, direction, None, True, -1, found, normal)
    finally:
        model.geom_rgba[:] = colours
    if not 0 <= distance <= reach:
        return None
    position = origin + distance * direction
    return RayHit(_prim(model, found[0]), distance, tuple(position.tolist()), tuple(normal.tolist()))


def touching(model: Any, data: Any, root: str) -> list[str]:
    """The colliders elsewhere that touch one at or below `root`."""
    found = set()
    with posed(model, data) as scratch:
        for contact in scratch.contact:
            sides = [_prim(model, geom, flex) for geom, flex in zip(contact.geom, contact.flex, strict=True)]
            if contact.dist < _TOUCHING and len(others := [path for path in sides if not is_below(path, [root])]) == 1:
                found.add(others[0])
    return sorted(found)
