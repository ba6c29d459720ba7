"""Finds what ties a body to one solver. A need reads on from the body's path: "/Rock" + " is held by /Hinge"."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from pxr import Sdf, Usd, UsdGeom, UsdLux, UsdPhysics

from lunco.rigid.colliders import below
from lunco.rigid.owners import is_body, owner
from lunco.rigid.parts.contacts import COLLIDER
from lunco.rigid.parts.motion import BODY
from lunco.stage import AuthoredPort, Stage, applied_schemas
from lunco.swarm.ownership import HOOK_TYPES

#: How the types and schemas start that do not care which solver moves them.
_AT_HOME = (
    *HOOK_TYPES,
    "LunCoGpu",
    "LunCoEmitter",
    "LunCoProgram",
    "LunCoEngine",
    "LunCoRequirement",
    "LunCoEvent",
    "LunCoTexture",
    "LunCoUpdateStep",
    "LunCoCameraStep",
    "LunCoClearStep",
    "LunCoCopyStep",
)
_OF_TEXTURES = ("lunco:simulation:", "lunco:step:", "lunco:probe:texture", "lunco:bind:")
_NO_USE = ("lunco:gpu:", "lunco:fluid:ignored", "lunco:engine:", *_OF_TEXTURES)


def cpu_gear(prim: Usd.Prim) -> str:
    """The type or schema by which a prim needs the pose of a CPU body above it, if it has one."""
    if prim.IsA(UsdGeom.Camera) or prim.HasAPI(UsdLux.LightAPI):
        return str(prim.GetTypeName())
    kinds = (str(prim.GetTypeName()), *applied_schemas(prim))
    if "LunCoEmitterAPI" in kinds and prim.HasAttribute("inputs:rate"):
        return "LunCoEmitterAPI"
    return next((kind for kind in kinds if kind.startswith("LunCo") and not kind.startswith(_AT_HOME)), "")


class Needs:
    """What the rest of a stage asks of its bodies."""

    def __init__(self, stage: Stage, authored: Mapping[str, AuthoredPort], written: Iterable[str]) -> None:
        self._stage = stage
        #: By the path of a body or a crowd.
        self._used: dict[str, str] = {}
        self._read: dict[str, str] = {}
        #: By a path, for all at or below it.
        self._counted: dict[Sdf.Path, str] = {}
        self._hooked: dict[Sdf.Path, str] = {}
        for prim in stage.prims:
            with stage.reading(prim):
                for relationship in prim.GetAuthoredRelationships():
                    self._note_relationship(prim, relationship)
        for address, port in authored.items():
            if port.sources or port.signal:
                self._note_port(self._used, address, "inputs:", f"has a wire or stimulus into {address}")
            for source in port.sources:
                self._note_port(self._read, source, "outputs:", f"is read by {address}")
        for address in written:
            self._note_port(self._used, address, "inputs:", f"is given a value for {address}")

    def _note_relationship(self, prim: Usd.Prim, relationship: Usd.Relationship) -> None:
        stage, name, path = self._stage, relationship.GetName(), prim.GetPath()
        joint = name in ("physics:body0", "physics:body1") and stage.number(prim, "physics:jointEnabled", 1)
        uses = joint or (name.startswith("lunco:") and not name.startswith(_NO_USE))
        for target in (each.GetPrimPath() for each in relationship.GetTargets()):
            if name == "lunco:gpu:bodies" and prim.GetTypeName() in HOOK_TYPES:
                self._hooked.setdefault(target, f"is named by {path}")
            elif name == "lunco:trigger:bodies":
                self._counted.setdefault(target, f"is counted by {path}")
            elif uses and (body := owner(stage, stage.usd.GetPrimAtPath(target))):
                self._used.setdefault(body, f"has the joint {path}" if joint else f"is used by {path}")

    def _note_port(self, found: dict[str, str], address: str, side: str, need: str) -> None:
        """Other ports on a body's prim belong to a program or to its picture."""
        path, _, name = address.partition(".")
        if not (name.startswith(side) and Sdf.Path.IsValidPathString(path) and path.startswith("/")):
            return
        if prim := self._stage.usd.GetPrimAtPath(path):
            with self._stage.reading(prim):
                moves = name in BODY.entries and is_body(self._stage, prim)
                touches = name in COLLIDER.entries and (
                    prim.HasAPI(UsdPhysics.CollisionAPI) or is_body(self._stage, prim)
                )
                if (moves or touches) and (body := owner(self._stage, prim)):
                    found.setdefault(body, need)

    def of_cpu(self, prim: Usd.Prim, *, crowd: bool) -> str:
        if need := self._used.get(str(prim.GetPath())) or _inherited(self._counted, prim):
            return need
        for each in () if crowd else below(prim):
            if what := cpu_gear(each):
                return f"has {what}" if each == prim else f"carries {each.GetPath()} ({what})"
            if each != prim and each.HasAPI(UsdPhysics.RigidBodyAPI):
                return f"has the body {each.GetPath()} below it"
        return ""

    def of_state(self, prim: Usd.Prim) -> str:
        """Met by the CPU, or by a sync mode that brings the state back."""
        return self._read.get(str(prim.GetPath()), "")

    def of_gpu(self, prim: Usd.Prim) -> str:
        return _inherited(self._hooked, prim)


def _inherited(needs: Mapping[Sdf.Path, str], prim: Usd.Prim) -> str:
    above = (Sdf.Path.absoluteRootPath, *prim.GetPath().GetPrefixes()) if needs else ()
    return next((needs[path] for path in above if path in needs), "")
