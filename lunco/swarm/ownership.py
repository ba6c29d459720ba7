"""Gives each body to exactly one solver. The readers are imported only for a stage that has something to decide."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pxr import Usd, UsdGeom, UsdPhysics

from lunco.errors import Diagnostic, Place
from lunco.graph import Participant, PortLayout, PortRegistry, PortSpec, Role
from lunco.rigid.colliders import below, prototypes_of
from lunco.rigid.owners import is_body
from lunco.solvers.unmet import DEFORMABLES
from lunco.stage import AuthoredPort, Stage, applied_schemas

if TYPE_CHECKING:
    from lunco.rigid.scene import Scene
    from lunco.swarm.bodies import Group
    from lunco.swarm.claims import Claim
    from lunco.swarm.crowd import Crowd
    from lunco.swarm.on_cpu import Crowds

HOOK_TYPES = ("LunCoBodyHook", "LunCoWatch")
LEAST_BODIES = 256
MOST_ON_CPU = 5000
OWNED = PortLayout(
    [
        PortSpec("on_gpu", Role.OUTPUT, description="1 if the GPU owns it", integer=True),
        PortSpec("owner_reason", Role.OUTPUT, description="why that solver owns it", content="string"),
    ]
)


@dataclass(frozen=True)
class Decision:
    on_gpu: bool
    reason: str
    place: Place


@dataclass(eq=False)
class Ownership(Participant):
    """Which solver has what. As a participant, it shows the reasons as ports."""

    name = "ownership"

    #: What the GPU owns, by path.
    groups: list[Group] = field(default_factory=list)
    #: The crowds that the CPU owns, by path.
    on_cpu: list[Crowd] = field(default_factory=list)
    #: Of each crowd, and each body with a setting or a hook that bears on it.
    decisions: dict[str, Decision] = field(default_factory=dict)
    #: Every rigid body prim that is no mere prototype.
    bodies: set[str] = field(default_factory=set)
    #: The prims that the rigid solver's readers are not to see: crowds, their prototypes, and the GPU's bodies.
    taken: set[str] = field(default_factory=set)
    #: While there are bodies: the substeps that the scene asks for, and those that they take. A spawn keeps the second.
    substeps: tuple[int, int] = (0, 0)
    #: The crowds and bodies that there was something to decide for, even if they were refused.
    claimants: set[str] = field(default_factory=set)
    #: The prims of prototypes that are not among the stage's, by path.
    hidden: dict[str, Usd.Prim] = field(default_factory=dict)

    def declare(self, ports: PortRegistry) -> None:
        for path, decision in self.decisions.items():
            reason = ports.texts.add(decision.reason.encode(), lasting=True)
            ports.declare(path, OWNED, {"outputs:on_gpu": [float(decision.on_gpu)], "outputs:owner_reason": [reason]})

    def with_crowds(self, stage: Stage, scene: Scene) -> tuple[Scene, list[Crowds]]:
        """The rigid solver's scene with the instances that the CPU owns, and the part that has their crowds' ports."""
        if not self.on_cpu:
            return scene, []
        from lunco.swarm.on_cpu import with_crowds

        scene, part = with_crowds(stage, scene, self.on_cpu)
        return scene, [part]

    def excuse_missing_ports(self, stage: Stage, authored: Mapping[str, AuthoredPort], ports: PortRegistry) -> None:
        """The GPU solver has ports on other prims. If a refusal has taken them away, a wire from one is no mistake."""
        if self.claimants.isdisjoint(stage.refused):
            return
        scenes = {str(prim.GetPath()) for prim in stage.prims if prim.IsA(UsdPhysics.Scene)}
        for source in (source for port in authored.values() for source in port.sources if not ports.find(source)):
            path, _, name = source.partition(".")
            if name.startswith("outputs:reaction") or path in scenes or path in {each.path for each in self.groups}:
                stage.refused.add(path)

    def require_adapter(self) -> None:
        """Raises `NoAdapterError` at the first body that cannot do without one."""
        if self.groups and (missing := _missing_adapter()):
            from lunco.gpu import NoAdapterError

            first = self.decisions[self.groups[0].path]
            message = f"needs the GPU ({first.reason}), but {missing.message}"
            raise NoAdapterError(Diagnostic("error", first.place, message, missing.remedy))


def _missing_adapter() -> Diagnostic | None:
    from lunco import gpu

    try:
        gpu.get_device()
    except gpu.NoAdapterError as error:
        return error.diagnostics[0]
    return None


def decide(
    stage: Stage,
    authored: Mapping[str, AuthoredPort],
    previous: Ownership | None = None,
    *,
    written: Iterable[str] = (),
    probe: bool = True,
) -> Ownership:
    """`written` are the ports that the caller gives values. Without `probe`, an adapter is taken for granted."""
    found, crowds, bodies = Ownership(), [], []
    for prim in stage.prims:
        with stage.reading(prim):
            if _is_crowd(stage, prim):
                crowds.append(prim)
                own = (root for root in prototypes_of(stage, prim) if _is_below_instancer(root))
                found.taken |= {str(each.GetPath()) for root in own for each in below(root)} | {str(prim.GetPath())}
            elif prim.IsA(UsdGeom.PointInstancer) and (soft := _deformables(stage, prim)):
                found.taken |= {str(each.GetPath()) for each in soft}
                message = f"is a deformable, which is not supported in a prototype of {prim.GetPath()}"
                raise stage.refusal(soft[0], message, "Use references, which may be instanceable.")
            elif is_body(stage, prim):
                bodies.append(prim)
    bodies = [prim for prim in bodies if str(prim.GetPath()) not in found.taken]
    found.bodies = {str(prim.GetPath()) for prim in bodies}
    hooked = any(prim.HasRelationship("lunco:gpu:bodies") for prim in stage.prims)
    if not (crowds or (bodies and hooked) or any(map(_has_settings, bodies))):
        return found

    from lunco.swarm.claims import read_claim
    from lunco.swarm.needs import Needs

    needs, claims = Needs(stage, authored, written), []
    asking = (prim for prim in bodies if _has_settings(prim) or needs.of_gpu(prim))
    for prim in sorted((*crowds, *asking), key=lambda prim: str(prim.GetPath())):
        with stage.reading(prim):
            claims.append(read_claim(stage, prim, needs))
        found.claimants.add(path := str(prim.GetPath()))
        if path in stage.refused and prim in crowds:  # what is left unread of its prototypes is no second mistake
            stage.refused |= found.taken & {str(each.GetPath()) for each in Usd.PrimRange(prim)}
    flexible = [claim for claim in claims if claim.wish == "auto" and not (claim.cpu or claim.gpu)]
    undecided = [claim for claim in flexible if not _earlier(claim, previous)]
    by_number = _by_number(stage, flexible, probe=probe and bool(undecided))
    for claim in claims:
        with stage.reading(claim.prim):
            on_gpu, reason = _choose(stage, claim, _earlier(claim, previous)) or by_number
            found.decisions[claim.crowd.path] = Decision(on_gpu, reason, stage.place(claim.crowd.path))
            if on_gpu:
                found.groups.append(claim.group(stage))
                if not claim.is_crowd:
                    found.taken |= {str(each.GetPath()) for each in below(claim.prim)}
            elif claim.is_crowd:
                if (count := sum(int(each.alive.sum()) for each in (*found.on_cpu, claim.crowd))) > MOST_ON_CPU:
                    message = f"falls to the CPU ({reason}), whose crowds would then have {count:,} bodies"
                    raise stage.refusal(claim.prim, message, f"Keep to {MOST_ON_CPU:,}, or let the GPU own it.")
                found.on_cpu.append(claim.crowd)
            claim.report_unread(stage, on_gpu=on_gpu)
            found.hidden |= {str(each.GetPath()): each for each in claim.hidden}
    return found


def _is_crowd(stage: Stage, prim: Usd.Prim) -> bool:
    emits = "LunCoEmitterAPI" in applied_schemas(prim)
    if not prim.IsA(UsdGeom.PointInstancer):
        if emits:
            raise stage.refusal(prim, "has LunCoEmitterAPI, but is no PointInstancer", "Change its type.")
        return False
    crowd = emits or any(is_body(stage, each) for root in prototypes_of(stage, prim) for each in below(root))
    if not crowd and _has_settings(prim):
        remedy = "Apply PhysicsRigidBodyAPI to its prototypes."
        stage.warn(prim, "has settings for bodies, but its prototypes are no rigid bodies", remedy)
    return crowd


def _deformables(stage: Stage, instancer: Usd.Prim) -> list[Usd.Prim]:
    inside = (each for root in prototypes_of(stage, instancer) for each in below(root))
    return [each for each in inside if not set(applied_schemas(each)).isdisjoint(DEFORMABLES)]


def _is_below_instancer(prim: Usd.Prim) -> bool:
    """Any other prototype that is defined stands on the stage as a body of its own too."""
    while prim := prim.GetParent():
        if prim.IsA(UsdGeom.PointInstancer):
            return True
    return False


def _has_settings(prim: Usd.Prim) -> bool:
    names = (name for name in prim.GetAuthoredPropertyNames() if name != "lunco:gpu:rollingFriction")
    return any(name == "lunco:body:owner" or name.startswith("lunco:gpu:") for name in names)


def _earlier(claim: Claim, previous: Ownership | None) -> tuple[bool, str] | None:
    if previous and (decision := previous.decisions.get(claim.crowd.path)):
        return decision.on_gpu, decision.reason
    return (False, "the default for a prim") if previous and claim.crowd.path in previous.bodies else None


def _choose(stage: Stage, claim: Claim, earlier: tuple[bool, str] | None) -> tuple[bool, str] | None:
    """None if it is a matter of numbers."""
    prim, wish = claim.prim, claim.wish
    if claim.cpu and claim.gpu:
        message = f"needs the CPU, since it {claim.cpu}, and the GPU, since it {claim.gpu}"
        raise stage.refusal(prim, message, "Remove one of the two.")
    if against := {"gpu": claim.cpu, "cpu": claim.gpu}.get(wish):
        remedy = 'Remove that, or author "auto".'
        if against.startswith("is read by"):
            remedy = 'Author `token lunco:gpu:sync = "state"`, or let the CPU own it.'
        raise stage.refusal(prim.GetAttribute("lunco:body:owner"), f"is {wish}, but the body {against}", remedy)
    if earlier:
        if against := claim.cpu if earlier[0] else claim.gpu:
            message = f"runs on the {'GPU' if earlier[0] else 'CPU'} and cannot change its solver, but now it {against}"
            raise stage.refusal(prim, message, "Author its lunco:body:owner, or spawn the two together.")
        return earlier
    if wish in ("cpu", "gpu"):
        return wish == "gpu", f"lunco:body:owner is {wish}"
    if claim.gpu or (claim.cpu and wish):
        return bool(claim.gpu), f"it {claim.gpu or claim.cpu}"
    return None if wish else (False, "the default for a prim")


def _by_number(stage: Stage, flexible: Sequence[Claim], *, probe: bool) -> tuple[bool, str]:
    count, least = sum(int(claim.crowd.alive.sum()) for claim in flexible), float(LEAST_BODIES)
    for scene in [prim for prim in stage.prims if prim.IsA(UsdPhysics.Scene)][:1]:
        with stage.reading(scene):
            least = stage.number(scene, "lunco:gpu:leastBodies", least, least=0)
    reason = f"the stage's count of flexible bodies, {count}, is {'below' if count < least else 'at least'} {least:.0f}"
    if count >= least and probe and _missing_adapter():
        return False, "there is no GPU adapter"
    return count >= least, reason
