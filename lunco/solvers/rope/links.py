"""A rope's links, and its own ports."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.part import Draft, Part
from lunco.rigid.poses import Array
from lunco.solvers.deformable.nodes import Lattice

_OUT = Role.OUTPUT
ROPE = PortLayout(
    [
        PortSpec("tension", _OUT, "N", "largest along it"),
        PortSpec("tension_peak", _OUT, "N", "largest over the last tick"),
        PortSpec("tension_start", _OUT, "N", "in its first link"),
        PortSpec("tension_end", _OUT, "N", "in its last link"),
        PortSpec("length", _OUT, "m", "along its points"),
        PortSpec("strain", _OUT, description="largest of a link; negative if all are slack"),
        PortSpec("sag", _OUT, "m", "greatest depth below the line between its ends"),
        PortSpec("added_inertia", _OUT, "kg", "what its beads were given to stay stable under tension"),
    ]
)


class Links(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, lattice: Lattice, lengths: Array, stiffness: float, damping: float, z_up: bool) -> None:
        super().__init__(lattice.path)
        self._lattice, self._lengths = lattice, lengths
        self._constants = 2 if z_up else 1, float(stiffness), float(damping)

    def declare(self, ports: PortRegistry) -> None:
        self.give(ports, self.name, ROPE)

    def extend(self, draft: Draft) -> None:
        """A link is the upper limit of a tendon. The idle equality only keeps MuJoCo from warning of a limp flex."""
        draft.spec.add_equality(type=mujoco.mjtEq.mjEQ_FLEX, name1=self.name, active=False)
        for link, length in enumerate(self._lengths):
            tendon = draft.spec.add_tendon(
                name=f"{self.name} link {link}",
                limited=mujoco.mjtLimited.mjLIMITED_TRUE,
                range=(-4 * length, length),
            )
            for node in (link, link + 1):
                tendon.wrap_site(self._lattice.name(node))

    def bind(self, model: Any, data: Any) -> Struct:
        tensions = np.zeros(len(self._lengths))
        self.state = [tensions]
        first = model.tendon(f"{self.name} link 0").id
        return Struct(
            self.slot(self.name),
            *self._lattice.first(model),
            first,
            *self._constants,
            len(tensions),
            self._lengths,
            tensions,
        )
