"""Reads `LunCoBodyHook` and `LunCoWatch` prims."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from pxr import Usd, UsdPhysics

from lunco.errors import Place, refusal
from lunco.graph import PortSpec, Role
from lunco.rigid.owners import owner
from lunco.shader import Kernel, load_kernel, port_spec
from lunco.solvers.unmet import listed
from lunco.stage import Stage
from lunco.stage.defines import read_defines
from lunco.swarm.bodies import Group
from lunco.swarm.hooks.rules import ENTRIES, MODES, PAYLOADS, QUANTITIES, WGSL, Hook, Rules, Watch
from lunco.text import is_within, suggest

_SOURCE, _BODIES, _EVENTS = "info:wgsl:sourceAsset", "lunco:gpu:bodies", "lunco:hook:events"
_SIGNATURE = r"\s*\(\s*\w+\s*:\s*ptr\s*<\s*function\s*,\s*Body\s*>\s*,?\s*\)\s*\{"
_MOST_PER_BODY, _MOST_CAPACITY = 32, 1 << 24
_UNBOUNDED = 1e38


def read_rules(stage: Stage, groups: Sequence[Group]) -> Rules:
    hooks, watches, capacity = [], [], None
    for prim in stage.prims:
        with stage.reading(prim):
            if prim.GetTypeName() == "LunCoBodyHook":
                hooks.append(_read_hook(stage, prim, groups))
            elif prim.GetTypeName() == "LunCoWatch":
                watches.append(_read_watch(stage, prim, groups))
    for scene in [prim for prim in stage.prims if prim.IsA(UsdPhysics.Scene)][:1]:
        with stage.reading(scene):
            if stage.vector(scene, name := "lunco:gpu:eventCapacity"):
                capacity = stage.whole(scene, name, 1, range(1, _MOST_CAPACITY + 1))
    solvers = {hook.path for hook in hooks if "solve" in hook.passes} | stage.refused
    for group in (group for group in groups if group.custom_solver and group.custom_solver not in solvers):
        message = f"names {group.custom_solver}, which is no LunCoBodyHook that defines solve"
        remedy = "Name one whose file has `fn solve(body: ptr<function, Body>)`."
        stage.diagnostics.error(stage.place(f"{group.path}.lunco:gpu:customSolver"), message, remedy)
    return Rules(hooks, watches, capacity)


def _chosen(stage: Stage, prim: Usd.Prim, groups: Sequence[Group]) -> list[Group]:
    """A relationship that is authored empty chooses none."""
    if attribute := prim.GetAttribute(_BODIES):
        raise stage.refusal(attribute, "is an attribute", f"Author `rel {_BODIES} = </Path>`.")
    relationship = prim.GetRelationship(_BODIES)
    if not (relationship and relationship.HasAuthoredTargets()):
        if not (groups or stage.refused):
            stage.warn(prim, "acts on nothing, since the GPU owns no body", f"Name bodies with `rel {_BODIES}`.")
        return list(groups)
    roots = [str(target.GetPath()) for target in stage.targets(prim, _BODIES)]
    for root in roots:
        if not any(is_within(path, root) for path in (*(group.path for group in groups), *stage.refused)):
            remedy = "Name a rigid body, a PointInstancer of them, or an ancestor of those."
            stage.warn(relationship, f"names {root}, which has no GPU body at or below it", remedy)
    return [group for group in groups if any(is_within(group.path, root) for root in roots)]


def _read_hook(stage: Stage, prim: Usd.Prim, groups: Sequence[Group]) -> Hook:
    path, names = str(prim.GetPath()), _event_names(stage, prim)
    kernel, passes = _read_kernel(stage, prim, names), {}
    if "solve" in kernel.entries:
        passes["solve"] = [group.path for group in groups if group.custom_solver == path]
        if not passes["solve"]:
            stage.warn(prim, "defines solve, but is no body's solver", "Name it in a `rel lunco:gpu:customSolver`.")
    if "condition" in kernel.entries:
        passes["condition"] = [group.path for group in _chosen(stage, prim, groups)]
    elif (relationship := prim.GetRelationship(_BODIES)) and relationship.GetTargets():
        stage.warn(relationship, "chooses the bodies of a condition, but the file defines only solve", "Remove it.")
    for name in (field.name for field in kernel.fields if prim.HasAttribute(field.name)):
        stage.warn(prim.GetAttribute(name), "has no effect", f"A parameter is `inputs:{name}`.")
    if names:
        _warn_if_unheard(stage, prim, [each for each in groups if any(each.path in own for own in passes.values())])
    return Hook(
        path,
        [port_spec(field, Role.INPUT) for field in kernel.fields],
        {name: f"{name}_count" for name in names},
        stage.whole(prim, "lunco:hook:eventsPerBody", 1, range(_MOST_PER_BODY + 1)) or 1,
        passes,
        kernel,
        stage.number(prim, "lunco:hook:order", 0),
        stage.whole(prim, "lunco:hook:seed", 0, range(-(2**31), 2**31)),
    )


def _warn_if_unheard(stage: Stage, prim: Usd.Prim, groups: Sequence[Group]) -> None:
    if groups and all(group.sync == "none" for group in groups):
        message = f"will count no event, since the lunco:gpu:sync of {listed([group.path for group in groups])} is none"
        stage.warn(prim, message, 'Author "events" there.')


def _event_names(stage: Stage, prim: Usd.Prim) -> list[str]:
    given = stage.value(prim, _EVENTS)
    names = [] if given is None else list(given) if prim.GetAttribute(_EVENTS).GetTypeName().isArray else [given]
    for name in names:
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)) or names.count(name) > 1:
            remedy = "Give each event a name of its own: a letter, and then letters, digits and underscores."
            raise stage.refusal(prim.GetAttribute(_EVENTS), f"has the name {name!r}", remedy)
    return names


def _read_kernel(stage: Stage, prim: Usd.Prim, events: Sequence[str]) -> Kernel:
    if not (file := stage.file_at(prim, _SOURCE)):
        raise stage.refusal(prim, "names no WGSL file", f"Author `asset {_SOURCE}`.")
    constants = {f"EVENT_{name}": number for number, name in enumerate(events)}
    own = WGSL / "abi.wgsl", WGSL / "hook.wgsl"
    kernel = load_kernel(
        file, *own, ENTRIES, stage.assets.find, stage.diagnostics, read_defines(stage, prim), constants
    )
    text = kernel.own.text
    if not kernel.entries:
        remedy = "Define `fn condition(body: ptr<function, Body>)`, or `fn solve` likewise."
        raise refusal("this hook defines neither condition nor solve", remedy, Place(str(file)))
    for entry in kernel.entries:
        if not re.search(rf"\bfn\s+{entry}{_SIGNATURE}", text):
            found = re.search(rf"\b{entry}\b", text)
            remedy = f"Write `fn {entry}(body: ptr<function, Body>)`, with no result and no Body of your own."
            raise refusal(f"{entry} cannot be called", remedy, kernel.own.place(found.start() if found else 0))
    for used in re.finditer(r"(?<![.\w])EVENT_(\w+)", text):
        if used[0] not in constants and not re.search(rf"\b{used[0]}\s*[:=(][^=]", text):
            remedy = f"Add it to `token[] {_EVENTS}`. {suggest(used[1], events) if events else ''}".strip()
            raise refusal(f"{prim.GetPath()} declares no event {used[1]}", remedy, kernel.own.place(used.start()))
    return kernel


def _read_watch(stage: Stage, prim: Usd.Prim, groups: Sequence[Group]) -> Watch:
    if not (quantity := stage.choice(prim, "lunco:watch:quantity", "", QUANTITIES)):
        raise stage.refusal(prim, "has no lunco:watch:quantity", f"Author one of {', '.join(QUANTITIES)}.")
    if not isinstance(event := stage.value(prim, "lunco:watch:event") or prim.GetName(), str):
        raise stage.refusal(prim.GetAttribute("lunco:watch:event"), "is not text", "Author a token.")
    chosen, unit = _chosen(stage, prim, groups), QUANTITIES[quantity][1]
    for group in (group for group in chosen if group.sync == "none" and stage.targets(prim, _BODIES)):
        message = f"names {group.path}, which is not watched, since its lunco:gpu:sync is none"
        stage.warn(prim.GetRelationship(_BODIES), message, 'Author "events" there.')
    if not stage.targets(prim, _BODIES):
        _warn_if_unheard(stage, prim, chosen)
    least = 0.5 if quantity in ("touching", "asleep") and not prim.HasAttribute("inputs:max") else -_UNBOUNDED
    if (low := stage.number(prim, "inputs:min", least)) > (most := stage.number(prim, "inputs:max", _UNBOUNDED)):
        stage.warn(prim, f"never holds, since its min of {low:g} is above its max of {most:g}", "Swap the two.")
    inputs = [
        PortSpec("min", Role.INPUT, unit, f"the least {quantity} at which it holds", (least,)),
        PortSpec("max", Role.INPUT, unit, f"the greatest {quantity} at which it holds", (_UNBOUNDED,)),
    ]
    if quantity == "distance":
        inputs.append(PortSpec("centre", Role.INPUT, "m", "of the distance, world", _centre(stage, prim), "xyz"))
    return Watch(
        str(prim.GetPath()),
        inputs,
        {event: "count"},
        1,
        {"watch": [group.path for group in chosen if group.sync != "none"]},
        quantity,
        stage.choice(prim, "lunco:watch:mode", "onEnter", MODES),
        stage.choice(prim, "lunco:watch:payload", "position", PAYLOADS),
    )


def _centre(stage: Stage, prim: Usd.Prim) -> tuple[float, ...]:
    given = any(name.startswith("inputs:centre") for name in prim.GetAuthoredPropertyNames())
    if not given and (body := owner(stage, prim.GetParent())):
        message = f"is below {body}, but its distance is from where it stands at time 0"
        stage.warn(prim, message, "Wire inputs:centre from the body's position.")
    world = stage.world(prim)
    return tuple(np.asarray(world[:3, 3]).tolist())
