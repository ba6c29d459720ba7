"""Reports what a stage authors for lunco's sake that lunco does not act on."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping

from pxr import Usd

from lunco.fmi.loader import SOURCE
from lunco.graph import PortRegistry
from lunco.live_textures import BIND
from lunco.stage import AuthoredPort, Stage, applied_schemas
from lunco.stage.authored import WIRE_OPTIONS, update_graphs
from lunco.stage.foreign import GAME, topic_of
from lunco.stage.vocabulary import vocabulary
from lunco.text import elsewhere, is_within, suggest

#: The `lunco:` attributes that are read though they are in no schema, by the type that they belong to. "" is any prim.
_LOOSE = {
    "": ("lunco:surface:additive",),
    "LunCoWheelAPI": ("lunco:suspension:restLength",),
    "PhysicsScene": ("lunco:substeps",),
    **dict.fromkeys(("SphereLight", "RectLight", "DiskLight"), ("lunco:light:range",)),
    **dict.fromkeys(("DomeLight", "DomeLight_1"), ("lunco:light:background", "lunco:dome:skybox")),
    "PointInstancer": ("lunco:instancer:stretch",),
    "Camera": ("lunco:camera:bloom", "lunco:cameraLookAt", "lunco:cameraPose", "lunco:cameraRole"),
    **dict.fromkeys(("LunCoLightAPI", "LunCoSurfaceAPI"), ()),  # the Rust LunCo's, for attributes above
    "NodeGraph": ("lunco:step:target", "lunco:loop:count"),
}
#: The types whose readers look at every `lunco:bind:` name.
_BINDERS = ("LunCoUpdateStep",)
_GAME = ("LunCoUi", "LunCoAvatar", "LunCoTutorial")
_SIMULATED = ("CollectionAPI:components", "LunCoProgramAPI", "Physics")


@functools.cache
def _known() -> dict[str, tuple[str, ...]]:
    return {kind: (*sorted(vocabulary().get(kind, ())), *_LOOSE.get(kind, ())) for kind in (*vocabulary(), *_LOOSE)}


def game_prims(stage: Stage, authored: Mapping[str, AuthoredPort]) -> set[str]:
    """The prims that belong to the Rust simulator's user interface, whose wires are only warned of.

    A network, model or body does not, though it has a place in that interface. Nor does a prim that wires pass through.
    """
    sources = {source for port in authored.values() for source in port.sources}
    passed = {port.prim for address, port in authored.items() if port.sources and address in sources}
    return {str(prim.GetPath()) for prim in stage.prims if _is_of_game_kind(prim)} - passed


def _is_of_game_kind(prim: Usd.Prim) -> bool:
    kinds = (prim.GetTypeName(), *applied_schemas(prim))
    return any(kind.startswith(_GAME) for kind in kinds) and not any(kind.startswith(_SIMULATED) for kind in kinds)


def report_unread(stage: Stage, ports: PortRegistry, prototypes: Iterable[Usd.Prim]) -> None:
    """One warning for each name, however many prims author it. `prototypes` are read besides the stage's prims."""
    found: dict[tuple[str, str], list[Usd.Object]] = defaultdict(list)
    foreign: dict[str, list[Usd.Object]] = defaultdict(list)
    schemas = [kind for kind in _known() if kind.startswith("LunCo")]
    graphs = update_graphs(stage)
    for prim in (*stage.prims, *prototypes):
        kinds = ["", prim.GetTypeName(), *applied_schemas(prim)]
        for kind in kinds:
            if kind not in _known() and topic_of(kind):
                foreign[kind].append(prim)
            elif kind.startswith("LunCo") and kind not in _known():
                found[f"{kind} is not run", suggest(kind, schemas)].append(prim)
        for item in (item for item in prim.GetAuthoredProperties() if not (graphs and _is_graphs(item, graphs))):
            name = item.GetName()
            if _is_stray_wire(item):
                advice = ports.advice(f"{prim.GetPath()}.inputs:{item.GetBaseName()}")
                remedy = f"Only inputs:, outputs: and primvars: take wires. {advice}"
                stage.diagnostics.error(stage.place(str(item.GetPath()), wire=True), "is wired, but is no port", remedy)
            elif name.startswith(BIND) and (prim.GetTypeName() in _BINDERS or stage.was_read(prim, name)):
                continue
            elif _is_lunco(name) and not any(name in _known().get(kind, ()) for kind in kinds):
                (foreign[name] if _is_foreign(item) else found[f"{name} has no effect", _advice(name)]).append(item)
            elif _varies(item) and not _is_stimulus(prim, name) and item.GetPath() not in stage.heeded:
                remedy = "Wire it from a model. Only the inputs of models, bodies and joints follow time samples."
                remedy = "Author one value: it is read once." if _is_lunco(name) else remedy
                found[f"{name} keeps its value at time 0", remedy].append(item)
    for (message, remedy), items in found.items():
        stage.warn(items[0], message + elsewhere(items), remedy)
    for name, items in foreign.items():
        place, topic = stage.place(str(items[0].GetPath())), topic_of(name) or GAME
        remedy = f"It is for the Rust LunCo: {topic}."
        stage.diagnostics.not_run(topic, name, place, f"{name} is not run{elsewhere(items)}", remedy)


def _is_foreign(item: Usd.Property) -> bool:
    """Whether it is the Rust LunCo's. A script's setting on a model is a mistake: its author takes it to act."""
    name = item.GetName()
    if name == "lunco:factor":  # a key binding's. On any other prim it is a wire's that lacks its port's name
        return bool(item.GetPrim().HasAttribute("lunco:port"))
    if name == "lunco:cameraLookAt":  # which is read on a Camera, but an avatar need not be one
        return "LunCoAvatarAPI" in applied_schemas(item.GetPrim())
    if name.startswith("lunco:param:") and (source := item.GetPrim().GetAttribute(SOURCE)):
        return not getattr(source.Get(), "path", "").lower().endswith((".mo", ".fmu", ".ssp"))
    ours = any(name in names for names in _known().values())
    return bool(topic_of(name)) and (not ours or "LunCoAvatarAPI" in applied_schemas(item.GetPrim()))


def _is_lunco(name: str) -> bool:
    return name.startswith("lunco:") and not name.startswith(WIRE_OPTIONS)


def _is_graphs(item: Usd.Property, graphs: set[str]) -> bool:
    """Whether it is a port of an update graph, or binds a texture within one."""
    if item.GetName().startswith(BIND):
        return any(is_within(str(item.GetPrimPath()), graph) for graph in graphs)
    return item.GetName().startswith("inputs:") and str(item.GetPrimPath()) in graphs


@functools.cache
def _advice(name: str) -> str:
    if name.startswith("lunco:param:"):
        return f"It is for scripts. Set a model's parameter with inputs:{name.removeprefix('lunco:param:')}."
    if name.startswith(BIND):
        return "It belongs to an update step, a bound WGSL Shader or its gprim, a UsdUVTexture or a PointInstancer."
    if not (owners := sorted(kind for kind, names in _known().items() if name in names)):
        return suggest(name, (n for own in _known().values() for n in own))
    return f"It belongs to {' or '.join(filter(None, (', '.join(owners[:-1]), owners[-1])))}."


def _is_stray_wire(item: Usd.Property) -> bool:
    connected = isinstance(item, Usd.Attribute) and item.HasAuthoredConnections()
    return (
        connected
        and not item.GetName().startswith(("inputs:", "outputs:", "primvars:", "connectors:"))
        and bool(item.GetConnections())
    )


def _varies(item: Usd.Property) -> bool:
    return isinstance(item, Usd.Attribute) and (item.ValueMightBeTimeVarying() or item.HasSpline())


def _is_stimulus(prim: Usd.Prim, name: str) -> bool:
    own = (
        prim.GetTypeName() in ("Shader", "Material", "NodeGraph") or name in prim.GetPrimDefinition().GetPropertyNames()
    )
    return name.startswith(("inputs:", "outputs:")) and not own
