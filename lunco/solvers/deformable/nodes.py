"""A deformable's point masses: their bodies, their flex, their contacts and their attachments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct, indices
from lunco.rigid.geoms import MOVING, UNYIELDING
from lunco.rigid.names import geom_prims
from lunco.rigid.part import Draft, Part, table, vector_port
from lunco.rigid.poses import Array, inverse
from lunco.rigid.scene import Scene
from lunco.rigid.stiffness import solref

_OUT = Role.OUTPUT
ATTACHMENT = PortLayout(
    [
        vector_port("force", _OUT, "N", "on what holds the points, world"),
        PortSpec("load", _OUT, "N", "the size of that force"),
        PortSpec("load_peak", _OUT, "N", "largest over the last tick"),
    ]
)
_FIRM, _CONTACT = (0.9999, 0.9999, 0.001, 0.5, 2), (0.999, 0.9999, 0.0001, 0.5, 2)
#: Bits of `contype`.
_SOLID, _DEFORMABLE = MOVING | UNYIELDING, 1 << 30


@dataclass(frozen=True)
class Attachment:
    path: str
    #: A body or a static collider. None is the world.
    body: str | None
    nodes: tuple[int, ...]


@dataclass(frozen=True)
class Lattice:
    path: str
    #: Of the nodes, at time 0, in the world.
    positions: Array
    masses: Array
    #: The nodes of each segment, triangle or tetrahedron.
    elements: NDArray[np.int64]
    #: The node at each of the prim's points.
    shown: NDArray[np.int64]
    #: None if it has no material.
    friction: float | None
    #: 1/s
    drag: float
    attachments: tuple[Attachment, ...]

    def ports(self) -> list[PortSpec]:
        """Those that every deformable has."""
        points = tuple(self.positions[self.shown].ravel().tolist())
        return [
            PortSpec("lowest", _OUT, "m", "height of its lowest point"),
            PortSpec("highest", _OUT, "m", "height of its highest point"),
            vector_port("center", _OUT, "m", "of mass, world"),
            PortSpec("speed", _OUT, "m/s", "of its fastest point"),
            PortSpec("mass", _OUT, "kg", default=(float(self.masses.sum()),)),
            PortSpec("points", _OUT, "m", "x, y and z of each, world", points),
        ]

    def name(self, node: int) -> str:
        """Of a node's body and of the site on it."""
        return f"{self.path} node {node}"

    def first(self, model: Any) -> tuple[int, int]:
        """The body and the first degree of freedom of node 0. The others follow in order."""
        body = model.body(self.name(0))
        return int(body.id), int(body.dofadr[0])

    def flex(self, model: Any) -> int:
        return int(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_FLEX, self.path))


class Nodes(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene, lattice: Lattice, stud: float = 0, **flex: Any) -> None:
        """`flex` has attributes of its `MjsFlex`.

        A flex's element meets a flat face at one point, which hops about. So each outer node may have a sphere of
        radius `stud`, just proud of the flex, on which it rests instead.
        """
        super().__init__(lattice.path)
        self._scene, self._lattice, self._stud, self._flex = scene, lattice, stud, flex
        #: Whether each element is still there.
        self.whole = np.ones(len(lattice.elements), np.int64)

    def declare(self, ports: PortRegistry) -> None:
        lattice = self._lattice
        self.give(ports, lattice.path, PortLayout(lattice.ports()))
        for attachment in lattice.attachments:
            self.give(ports, attachment.path, ATTACHMENT)

    def deformed(self) -> Mapping[str, int]:
        first, layout = self.blocks[self.name]
        return {self.name: first + layout.offset("outputs:points")}

    def extend(self, draft: Draft) -> None:
        spec, lattice = draft.spec, self._lattice
        spec.memory += (64 << 10) * len(lattice.elements)
        names = [lattice.name(node) for node in range(len(lattice.masses))]
        contact, shown = {"priority": 1, "solref": solref(spec), "solimp": _CONTACT}, set(lattice.shown.tolist())
        for node, (name, position, mass) in enumerate(zip(names, lattice.positions, lattice.masses, strict=True)):
            body = spec.worldbody.add_body(name=name, pos=position, mass=mass, inertia=[mass] * 3, ipos=[0, 0, 0])
            body.explicitinertial = True
            body.add_site(name=name)
            for letter, axis in zip("xyz", np.eye(3), strict=True):
                body.add_joint(name=f"{name} {letter}", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
            if self._stud and node in shown:
                stud = body.add_geom(name=name, size=(self._stud, 0, 0), contype=0, conaffinity=_SOLID, **contact)
                stud.rgba[3] = 0  # rays pass through it, as they do through the flex
        spec.add_flex(
            name=lattice.path,
            dim=lattice.elements.shape[1] - 1,
            vertbody=names,
            vert=np.zeros(lattice.positions.size),
            elem=lattice.elements.ravel().tolist(),
            contype=_DEFORMABLE,
            conaffinity=_SOLID | _DEFORMABLE,
            **contact,
            **self._flex,
        )
        for attachment in lattice.attachments:
            body, pose = draft.bodies[attachment.body]
            for node in attachment.nodes:
                name = f"{attachment.path} {node}"
                body.add_site(name=name, pos=(inverse(pose) @ [*lattice.positions[node], 1])[:3])
                spec.add_equality(
                    name=name,
                    type=mujoco.mjtEq.mjEQ_CONNECT,
                    objtype=mujoco.mjtObj.mjOBJ_SITE,
                    name1=name,
                    name2=names[node],
                    solref=solref(spec),
                    solimp=_FIRM,
                )

    def bind(self, model: Any, data: Any) -> Struct:
        lattice = self._lattice
        holders = np.full(len(lattice.masses), -1, np.int64)
        for each in lattice.attachments:
            holders[list(each.nodes)] = model.body(each.body).id if each.body else 0
        rows = (
            (self.slot(each.path), model.equality(f"{each.path} {each.nodes[0]}").id, len(each.nodes))
            for each in lattice.attachments
        )
        attachments = table(rows, slot=int, first=int, count=int)
        materials = {each.path: each.material.dynamic_friction for each in self._scene.colliders if each.material}
        names = geom_prims(model)
        names += [mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, flex) for flex in range(model.nflex)]
        met = ((materials.get(name, -1.0), self._scene.filters.may_collide(lattice.path, name)) for name in names)
        self.state = [self.whole]
        return Struct(
            self.slot(lattice.path),
            lattice.flex(model),
            *lattice.first(model),
            2 if self._scene.z_up else 1,
            float(lattice.drag),
            -1.0 if lattice.friction is None else float(lattice.friction),
            table(met, friction=float, collides=int),
            holders,
            self.whole,
            np.zeros(len(holders), np.int64),
            len(lattice.shown),
            indices(lattice.shown.tolist()),
            len(attachments),
            attachments,
        )
