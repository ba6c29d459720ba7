"""Reads what each body and crowd asks for, and what each solver would need of it."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast, get_args

from pxr import Usd, UsdGeom

from lunco import rigid
from lunco.rigid.colliders import below
from lunco.rigid.parts.motion import BODY
from lunco.solvers.amounts import amount
from lunco.stage import Stage
from lunco.swarm.bodies import SOLVERS, Group, Sync
from lunco.swarm.crowd import Crowd
from lunco.swarm.needs import Needs
from lunco.swarm.read_crowds import read_crowd, read_one, read_prototypes

OWNER = "lunco:body:owner"
_SOLVER, _SYNC, _CUSTOM = "lunco:gpu:solver", "lunco:gpu:sync", "lunco:gpu:customSolver"
_GRAVITY, _ATTRACTION, _PROXY = "lunco:gpu:gravityScale", "lunco:gpu:attraction", "lunco:gpu:queryProxy"


@dataclass(frozen=True, eq=False)
class Claim:
    prim: Usd.Prim
    crowd: Crowd
    #: cpu, gpu or auto. Empty for a prim that authors none.
    wish: str
    #: The first thing that needs each solver.
    cpu: str
    gpu: str
    solver: str
    custom_solver: str
    sync: Sync
    #: For each prototype: its body's prim, its gravity scale and its attraction in SI.
    bodies: Sequence[Usd.Prim]
    pulls: Sequence[tuple[float, float]]

    @property
    def is_crowd(self) -> bool:
        return bool(self.prim.IsA(UsdGeom.PointInstancer))

    def asleep(self, stage: Stage) -> bool:
        """Whether its bodies start asleep. If only some could, the attribute is left unread, and so is reported."""
        flags = [each.GetAttribute("physics:startsAsleep") for each in self.bodies]
        if not all(flag and flag.Get(stage.start) for flag in flags) or any(x.any() for x in self.crowd.centres()[1:]):
            return False
        return all([stage.number(each, "physics:startsAsleep", 0) for each in self.bodies])  # noqa: C419

    def group(self, stage: Stage) -> Group:
        group = self.crowd.group(crowd=self.is_crowd)
        pulls = (self.pulls[kind.prototype] for kind in group.kinds)
        kinds = (replace(k, gravity_scale=g, attraction=a) for k, (g, a) in zip(group.kinds, pulls, strict=True))
        group = replace(group, solver=self.solver, custom_solver=self.custom_solver, sync=self.sync)
        return replace(group, kinds=tuple(kinds), asleep=self.asleep(stage))

    @property
    def hidden(self) -> list[Usd.Prim]:
        """Prototypes below an `over` or a `class` are not among the stage's prims."""
        return [each for body in self.bodies if body.IsAbstract() or not body.IsDefined() for each in below(body)]

    def report_unread(self, stage: Stage, *, on_gpu: bool) -> None:
        hidden = copy.copy(stage)
        hidden.prims = self.hidden
        rigid.report_unread(hidden)
        for prim in (each for each in hidden.prims if each.IsA(UsdGeom.Xformable)):
            for attribute in prim.GetAuthoredAttributes():
                if attribute.GetName() in BODY.entries:
                    stage.warn(attribute, "has no effect on instances", "Use a force field or a hook.")
                elif attribute.HasAuthoredConnections():
                    remedy = "Make each prim above it a `def`."
                    stage.warn(attribute, "is wired, but a wire below an `over` or a `class` is not run", remedy)
        if not on_gpu and self.wish in ("", "cpu"):
            for name in (name for name in (_SOLVER, _SYNC, _PROXY) if _authors(self.prim, name)):
                remedy = f'Author `token {OWNER} = "gpu"`, or remove it.'
                stage.warn(self.prim.GetAttribute(name), "has no effect, since the CPU owns the body", remedy)


def _authors(prim: Usd.Prim, name: str) -> bool:
    return prim.HasProperty(name) and bool(prim.GetProperty(name).IsAuthored())


def read_claim(stage: Stage, prim: Usd.Prim, needs: Needs) -> Claim:
    many = bool(prim.IsA(UsdGeom.PointInstancer))
    wish = stage.choice(prim, OWNER, "auto" if many else "", ("cpu", "gpu", "auto"))
    solver, sync = stage.choice(prim, _SOLVER, "full", SOLVERS), stage.choice(prim, _SYNC, "events", get_args(Sync))
    custom = stage.target(prim, _CUSTOM)
    if custom and solver != "custom":
        message = f"is for the custom solver, but the solver is {solver}"
        raise stage.refusal(prim.GetRelationship(_CUSTOM), message, f'Author `token {_SOLVER} = "custom"`.')
    if solver == "custom" and not custom:
        raise stage.refusal(prim.GetAttribute(_SOLVER), "is custom, but names no hook", f"Author `rel {_CUSTOM}`.")
    prototypes = read_prototypes(stage, prim) if many else []
    bodies = [body for _, body in prototypes] or [prim]
    for body in (each for _, each in prototypes if each.GetPath().HasPrefix(prim.GetPath())):
        for name in (name for name in (OWNER, _SOLVER, _SYNC, _CUSTOM, _PROXY) if _authors(body, name)):
            stage.warn(body.GetProperty(name), "has no effect on instances", f"Author it on {prim.GetPath()}.")
    crowd = read_crowd(stage, prim, prototypes) if many else read_one(stage, prim)
    pulls = [_pull(stage, prim, body, solver) for body in bodies]
    gpu = (
        f"has the {solver} solver" * (solver in ("noCollision", "custom", "space"))
        or f"has a {_GRAVITY} other than 1" * any(scale != 1 for scale, _ in pulls)
        or "is an emitter with inputs:rate" * (crowd.rate is not None)
        or needs.of_gpu(prim)
    )
    misfits = ((model, misfit) for model in crowd.models if (misfit := model.misfit()))
    cpu = next((f"has the prototype {m.body.path}, which " * many + misfit for m, misfit in misfits), "")
    cpu = cpu or needs.of_cpu(prim, crowd=many)
    if sync not in ("state", "full"):
        cpu = cpu or needs.of_state(prim)
    elif wish != "gpu" and not gpu:
        cpu = cpu or f"has its state read back every tick ({_SYNC} is {sync})"
    hook = str(custom.GetPath()) if custom else ""
    return Claim(prim, crowd, wish, cpu, gpu, solver, hook, cast(Sync, sync), bodies, pulls)


def _pull(stage: Stage, prim: Usd.Prim, body: Usd.Prim, solver: str) -> tuple[float, float]:
    """A prototype's own settings are stronger than its instancer's."""
    scaled, attracted = (body if _authors(body, name) else prim for name in (_GRAVITY, _ATTRACTION))
    if not math.isfinite(scale := stage.number(scaled, _GRAVITY, 1)):
        raise stage.refusal(scaled.GetAttribute(_GRAVITY), f"is {scale:g}", "Author a finite number.")
    if solver == "space":
        return scale, amount(stage, attracted, _ATTRACTION, None, stage.metres**3, zero=True)
    if _authors(attracted, _ATTRACTION):
        message = f"has no effect, since the solver is {solver}"
        stage.warn(attracted.GetAttribute(_ATTRACTION), message, f'Author `token {_SOLVER} = "space"`.')
    return scale, 0.0
