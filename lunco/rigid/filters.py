"""Which things pass through each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import combinations, product
from typing import NamedTuple

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from lunco.rigid.colliders import below, prototypes_of
from lunco.rigid.owners import is_body, owner
from lunco.stage import Stage, applied_schemas
from lunco.text import is_within


class Kind(NamedTuple):
    """All that the filters know of a prim. Prims of one kind collide with the same things."""

    groups: frozenset[str]
    #: Those of itself and its body that are in a pair.
    names: frozenset[str]


class Rule(NamedTuple):
    """What a collision group says."""

    group: str
    listed: frozenset[str]
    inverted: bool

    def parts(self, first: Kind, second: Kind) -> bool:
        if self.group not in first.groups:
            return False
        if self.inverted:
            return not (second.groups and second.groups <= self.listed)
        return bool(second.groups & self.listed)


@dataclass(frozen=True)
class Filters:
    #: Sorted paths of bodies, colliders or other solvers' prims.
    pairs: frozenset[tuple[str, ...]]
    rules: tuple[Rule, ...]
    #: By path: the groups of each prim that is in any, and the body of each prim that has one.
    groups: Mapping[str, frozenset[str]]
    owners: Mapping[str, str]
    #: For a collider in a crowd: the paths of its instancer, and of its prototype's body and collider.
    copies: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def may_collide(self, first: str, second: str) -> bool:
        """Whether no collision group, filtered pair or joint lets the prims at two paths pass through each other."""
        return self.kinds_collide(self.kind(first), self.kind(second))

    def kind(self, path: str) -> Kind:
        if originals := self.copies.get(path):
            instancer, _, collider = originals
            groups = self.groups.get(collider, frozenset())
            if not is_within(collider, instancer):
                groups |= self.groups.get(instancer, frozenset())
            return Kind(groups, self._paired & set(originals))
        return Kind(self.groups.get(path, frozenset()), self._paired & {path, self.owners.get(path, path)})

    def kinds_collide(self, first: Kind, second: Kind) -> bool:
        if any((min(pair), max(pair)) in self.pairs for pair in product(first.names, second.names)):
            return False
        return not any(rule.parts(first, second) or rule.parts(second, first) for rule in self.rules)

    @cached_property
    def _paired(self) -> frozenset[str]:
        return frozenset(path for pair in self.pairs for path in pair)


def read_filters(stage: Stage) -> Filters:
    pairs: set[tuple[str, ...]] = set()
    rules, groups = [], defaultdict[str, frozenset[str]](frozenset)
    links = cache(partial(_links, stage))
    for prim in stage.prims:
        with stage.reading(prim):
            if prim.IsA(UsdPhysics.CollisionGroup):
                rules.append(rule := _rule(stage, prim))
                for path in _members(stage, prim):
                    groups[path] |= {rule.group}
            if _is_joint(stage, prim) and not stage.number(prim, "physics:collisionEnabled", 0):
                ends = sorted(owner(stage, end) or str(end.GetPath()) for end in _ends(stage, prim))
                pairs.update(combinations(ends, 2))
            if "PhysicsFilteredPairsAPI" in applied_schemas(prim):
                others = (_named(stage, each, links) for each in stage.targets(prim, "physics:filteredPairs"))
                named = product(_named(stage, prim, links), set().union(*others))
                pairs |= {(min(a, b), max(a, b)) for a, b in named if a != b}
    owners = {}
    for prim in stage.prims if pairs else ():
        with stage.reading(prim):
            if body := owner(stage, prim):
                owners[str(prim.GetPath())] = body
    return Filters(frozenset(pairs), tuple(rules), dict(groups), owners)


def _rule(stage: Stage, prim: Usd.Prim) -> Rule:
    def name(group: Usd.Prim) -> str:
        if not group.IsA(UsdPhysics.CollisionGroup):
            message = f"names {group.GetPath()}, which is no PhysicsCollisionGroup"
            raise stage.refusal(prim.GetRelationship("physics:filteredGroups"), message, "Name groups only.")
        merged = stage.value(group, "physics:mergeGroup")
        return f"merged {merged}" if merged else str(group.GetPath())

    listed = frozenset(map(name, stage.targets(prim, "physics:filteredGroups")))
    return Rule(name(prim), listed, bool(stage.number(prim, "physics:invertFilteredGroups", 0)))


def _members(stage: Stage, group: Usd.Prim) -> list[str]:
    collection = UsdPhysics.CollisionGroup(group).GetCollidersCollectionAPI()
    for path in (*collection.GetIncludesRel().GetTargets(), *collection.GetExcludesRel().GetTargets()):
        if not stage.usd.GetPrimAtPath(path.GetPrimPath()):
            stage.warn(group, f"its collection names {path}, which is not on the stage", "Correct the path.")
    query = collection.ComputeMembershipQuery()
    found: list[Sdf.Path] = Usd.CollectionAPI.ComputeIncludedPaths(query, stage.usd, Usd.TraverseInstanceProxies())
    roots = (root for prim in stage.prims if prim.IsA(UsdGeom.PointInstancer) for root in prototypes_of(stage, prim))
    found += [each.GetPath() for root in roots for each in below(root) if query.IsPathIncluded(each.GetPath())]
    return [str(path) for path in found]


def _named(stage: Stage, prim: Usd.Prim, links: Callable[[], Mapping[str, set[str]]]) -> set[str]:
    """A body or a collider stands for itself, and anything else for those below it too.

    The root of an articulation also stands for every body that is jointed to those.
    """
    root = prim.HasAPI(UsdPhysics.ArticulationRootAPI)
    if not root and (is_body(stage, prim) or prim.HasAPI(UsdPhysics.CollisionAPI)):
        return {str(prim.GetPath())}
    below = Usd.PrimRange(prim, Usd.TraverseInstanceProxies())
    solid = (each for each in below if is_body(stage, each) or each.HasAPI(UsdPhysics.CollisionAPI))
    found = {str(each.GetPath()) for each in (prim, *solid)}
    if not root:
        return found
    newest = found
    while newest := {other for path in newest for other in links().get(path, ())} - found:
        found |= newest
    return found - {str(prim.GetPath())} if _is_joint(stage, prim) else found


def _links(stage: Stage) -> dict[str, set[str]]:
    """The bodies that each joint joins, and those that are one joint away from each body."""
    links = defaultdict[str, set[str]](set)
    for joint in (each for each in stage.prims if _is_joint(stage, each)):
        bodies = set(filter(None, (owner(stage, end) for end in _ends(stage, joint))))
        for path in (str(joint.GetPath()), *bodies):
            links[path] |= bodies
    return links


def _is_joint(stage: Stage, prim: Usd.Prim) -> bool:
    return bool(prim.IsA(UsdPhysics.Joint) and stage.number(prim, "physics:jointEnabled", 1))


def _ends(stage: Stage, joint: Usd.Prim) -> list[Usd.Prim]:
    return [end for side in (0, 1) if (end := stage.target(joint, f"physics:body{side}"))]
