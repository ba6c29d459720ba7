"""A collection of force actuators: shares a force and torque among them. `allocation.c` has the routine's twin."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from ctypes import CDLL
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pxr import Sdf, Usd

from lunco.graph import INCLUDE, Frame, Participant, PortLayout, PortRegistry, PortSpec, Role, Routine
from lunco.native import Struct, address_of, load_library
from lunco.rigid.part import vector_port
from lunco.stage import Stage, applied_schemas

if TYPE_CHECKING:
    from lunco.rigid.mounted import Actuator

_OUTPUT = "lunco:forceActuator:commandOutput"
_ITERATIONS = 64
_WANTED = [
    vector_port("desired_force", Role.INPUT, "N", "body axes"),
    vector_port("desired_torque", Role.INPUT, "N.m", "body axes, about the body's origin"),
]


class Allocator(Participant):
    """Bounded least squares by projected gradients. It starts from zero each time, so it has no state."""

    def __init__(self, name: str, actuators: Mapping[str, Actuator]) -> None:
        """`actuators` are by the names of their outputs."""
        self.name = name
        shares = (PortSpec(key, Role.OUTPUT, "1", f"share of {each.path}") for key, each in actuators.items())
        self._layout = PortLayout([*_WANTED, *shares])
        #: Each actuator's force and torque at full thrust.
        self._wrenches = np.array(
            [each.limit * np.r_[each.direction, np.cross(each.origin, each.direction)] for each in actuators.values()]
        )
        # The sum of squares bounds the largest eigenvalue, so this step cannot overshoot.
        self._step = 0.9 / math.fsum(self._wrenches.ravel() ** 2)

    def declare(self, ports: PortRegistry) -> None:
        self._first = ports.declare(self.name, self._layout)

    def feedthrough(self) -> dict[int, range]:
        wanted = range(self._first, self._first + 6)
        return dict.fromkeys(range(wanted.stop, wanted.stop + len(self._wrenches)), wanted)

    def settle(self, inputs: Sequence[int], outputs: Sequence[int]) -> Routine:
        wrenches, first = self._wrenches, self._first

        def run(frame: Frame) -> None:
            shares = np.zeros(len(wrenches))
            for _ in range(_ITERATIONS):  # `cumsum` adds in order, as the C does
                excess = (wrenches * shares[:, None]).cumsum(0)[-1] - frame.slots[first : first + 6]
                shares -= self._step * (wrenches * excess).cumsum(1)[:, -1]
                shares = np.where(shares <= 0, 0.0, np.minimum(shares, 1))
            frame.slots[first + 6 : first + 6 + len(shares)] = shares

        def native() -> tuple[int, Struct]:
            context = Struct(first, len(wrenches), _ITERATIONS, self._step, wrenches)
            return address_of(allocation_library().allocate), context

        return Routine(run, outputs, native)


def allocation_library() -> CDLL:
    return load_library(Path(__file__).with_suffix(".c"), (INCLUDE,))


def read_allocators(stage: Stage, actuators: Sequence[Actuator]) -> list[Allocator]:
    found, forces = [], [each for each in actuators if not each.turns]
    outputs = (stage.usd.GetPrimAtPath(each.path).GetAttribute(_OUTPUT) for each in forces)
    if not any(each and each.HasAuthoredValue() for each in outputs):
        return []
    below: dict[Sdf.Path, list[int]] = defaultdict(list)
    for index, each in enumerate(forces):
        for path in (Sdf.Path.absoluteRootPath, *Sdf.Path(each.path).GetPrefixes()):
            below[path].append(index)
    for root in stage.prims:
        if "CollectionAPI:components" in applied_schemas(root):
            with stage.reading(root):
                query = Usd.CollectionAPI(root, "components").ComputeMembershipQuery()
                named = query.GetAsPathExpansionRuleMap() or [Sdf.Path.absoluteRootPath]  # an expression names none
                near = (forces[index] for index in sorted({index for path in named for index in below[path]}))
                members = [each for each in near if query.IsPathIncluded(Sdf.Path(each.path))]
                if any(stage.value(stage.usd.GetPrimAtPath(each.path), _OUTPUT) for each in members):
                    found.append(Allocator(str(root.GetPath()), _by_output(stage, members)))
    return found


def _by_output(stage: Stage, members: Sequence[Actuator]) -> dict[str, Actuator]:
    named: dict[str, Actuator] = {}
    for each in sorted(members, key=lambda each: each.path):
        prim = stage.usd.GetPrimAtPath(each.path)
        if not isinstance(name := stage.value(prim, _OUTPUT), str) or not Sdf.Path.IsValidIdentifier(name):
            raise stage.refusal(prim, "is allocated, but names no output", f'Author `string {_OUTPUT} = "valve_1"`.')
        if name in named:
            raise stage.refusal(prim.GetAttribute(_OUTPUT), f"is also that of {named[name].path}", "Rename one.")
        if not 0 < each.limit < math.inf:
            raise stage.refusal(prim, "is allocated, so it needs a limit", "Author lunco:forceActuator:maxForce.")
        if each.body != members[0].body:
            raise stage.refusal(prim, f"is on another body than {members[0].path}", "Give each body a collection.")
        named[name] = each
    return named
