"""Reads which things pass through each other."""

from __future__ import annotations

from pxr import Usd, UsdPhysics

from lunco.rigid.owners import owner
from lunco.stage import Stage, applied_schemas


def read_filters(stage: Stage) -> frozenset[tuple[str, ...]]:
    """Pairs of bodies or static colliders."""
    filtered: set[tuple[str, ...]] = set()
    for prim in stage.prims:
        with stage.reading(prim):
            if prim.IsA(UsdPhysics.CollisionGroup):
                stage.warn(prim, "the solver does not use collision groups", "Use PhysicsFilteredPairsAPI.")
            joined = prim.IsA(UsdPhysics.Joint) and stage.number(prim, "physics:jointEnabled", 1)
            if joined and not stage.number(prim, "physics:collisionEnabled", 0):
                ends = (stage.target(prim, f"physics:body{side}") for side in (0, 1))
                filtered.add(tuple(sorted(owner(stage, end) or str(end and end.GetPath()) for end in ends)))
            if "PhysicsFilteredPairsAPI" in applied_schemas(prim):
                for target in stage.targets(prim, "physics:filteredPairs"):
                    filtered |= _pairs(stage, prim, target)
    return frozenset(filtered)


def _pairs(stage: Stage, first: Usd.Prim, second: Usd.Prim) -> set[tuple[str, ...]]:
    """The pairs of bodies, or of static colliders, that two prims stand for."""

    def parts(prim: Usd.Prim) -> set[str]:
        if body := owner(stage, prim):
            return {body}
        below = Usd.PrimRange(prim, Usd.TraverseInstanceProxies()) if prim else ()
        return {str(p.GetPath()) for p in below if p.HasAPI(UsdPhysics.CollisionAPI) and not owner(stage, p)}

    return {(min(a, b), max(a, b)) for a in parts(first) for b in parts(second) if a != b}
