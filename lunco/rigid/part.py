"""The interface by which anything joins the rigid solver's step."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from lunco.graph import Frame, Participant, PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.poses import Array

#: The functions that a part's C may export, each as `HOOK(name, Context)` of `include/step.h`, in the order of a tick:
#:
#: - `take_inputs`, once a tick.
#: - `prepare`, before each attempt at a substep. It may change the model. Poses are not yet valid.
#: - `load` adds forces. Poses, velocities and contacts are those of the substep's start.
#: - `aim` may change what the constraint solver aims for. It is called only if there are constraints.
#: - `review` sees the result, and may ask for another attempt. The hooks from `prepare` to here must allow for that.
#: - `finish`, once the substep stands. Forces are the substep's, `qpos` and `qvel` are new, and poses lag.
#: - `publish` writes outputs, once a tick and at time 0. Poses and velocities are valid.
HOOKS = ("take_inputs", "prepare", "load", "aim", "review", "finish", "publish")


@dataclass
class Draft:
    """The MuJoCo model while it is being put together."""

    spec: Any
    #: The `MjsBody` of each body and static collider by path, with its authored pose. None is the world.
    bodies: dict[str | None, tuple[Any, Array]] = field(default_factory=dict)


class Part(Participant):
    """A participant that advances inside the rigid solver's substeps, so that it can act on bodies as they move.

    `World` calls it in place of the engine, and parts take their turns in the order in which it was given them.
    """

    #: A C file, or a folder of them, with its hooks.
    code: Path | None = None

    def __init__(self, name: str) -> None:
        self.name = name
        #: The first slot and the layout of each prim's ports.
        self.blocks: dict[str, tuple[int, PortLayout]] = {}
        #: Every array that its hooks change and that a snapshot must hold, the model's included. `bind` lists them.
        self.state: list[NDArray[Any]] = []

    def give(self, ports: PortRegistry, path: str, layout: PortLayout, values: Mapping[str, Any] | None = None) -> int:
        """Declare a prim's ports, with starting values for those that `layout` has."""
        given = {name: np.ravel(value).astype(float).tolist() for name, value in (values or {}).items()}
        first = ports.declare(path, layout, {name: value for name, value in given.items() if name in layout.entries})
        self.blocks[path] = first, layout
        return first

    def slot(self, path: str) -> int:
        return self.blocks[path][0]

    def extend(self, draft: Draft) -> None:
        """Add to the model. The bodies, their joints and their colliders are there already."""

    def bind(self, model: Any, data: Any) -> Struct:
        """The context of its hooks. It may also adjust the compiled model."""
        return Struct()

    def reset(self, model: Any, data: Any, frame: Frame) -> None:
        """Set its share of the state at time 0. The arrays in `state` are already back as `bind` left them."""

    def explain(self, status: int, model: Any, data: Any) -> str:
        """What a hook's status means, with the prim."""
        return f"{self.name} stopped with status {status}"

    def placed(self) -> Iterable[str]:
        """The prims whose place it has taken from the stage, and which no wire may move."""
        return self.blocks

    def deformed(self) -> Mapping[str, int]:
        """For each prim whose points it moves, the first of the slots with their x, y and z in the world."""
        return {}

    def torn(self) -> Mapping[str, int]:
        """For each mesh that may lose faces, the first of the slots that say whether each is still there."""
        return {}

    def caveats(self) -> Mapping[int, str]:
        """For some slots, what a user who wires them may not expect."""
        return {}

    def row_names(self) -> Mapping[int, Sequence[Hashable]]:
        """By index in `state`, a name for each row of an array, by which a spawn keeps it. With none it keeps none.

        MuJoCo's own arrays need no entry, nor does one with a row for each of `blocks`.
        """
        return {}

    def carry(self, previous: Self, frame: Frame) -> None:
        """After a spawn: mend what copying the rows of `state` from its namesake has left wrong."""

    def save(self) -> object:
        return [array.copy() for array in self.state]

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        """`World` takes the arrays of `state` itself. This is for what a part with its own `save` has besides."""
        return {} if type(self).save is Part.save else super().fingerprint(within)

    def restore(self, state: object) -> None:
        for array, saved in zip(self.state, cast(list[NDArray[Any]], state), strict=True):
            array[...] = saved


def vector_port(name: str, role: Role, unit: str, text: str, parts: Sequence[str] = "xyz") -> PortSpec:
    return PortSpec(name, role, unit, text, (0.0,) * len(parts), parts, split=True)


def table(rows: Iterable[tuple[Any, ...]], **columns: Any) -> NDArray[np.void]:
    """An array of C structs. A column is `int`, `float`, or one of them with a length."""
    return np.array(list(rows), np.dtype(list(columns.items())))
