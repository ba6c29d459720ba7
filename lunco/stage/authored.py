"""Reads the `inputs:`, `outputs:` and wired `primvars:` of a stage: values, stimulus and connections."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pxr import Sdf, Tf, Ts, Usd, UsdLux, UsdShade

from lunco.errors import Place
from lunco.stage.stage import Stage, numbers

#: Takes n times in seconds to an (n, width) array.
Signal = Callable[[NDArray[np.float64]], NDArray[np.float64]]

_FACTOR, _OFFSET, _DELAY = "lunco:factor:", "lunco:offset:", "lunco:delay:"
#: With a port's name after them, these say what its wire does.
WIRE_OPTIONS = (_FACTOR, _OFFSET, _DELAY)
#: The relationship by which an update step names its NodeGraph.
STEP_GRAPH = "lunco:step:graph"


@dataclass(frozen=True)
class AuthoredPort:
    """One authored attribute, before anyone knows whether such a port exists."""

    address: str
    type_name: str
    #: How many numbers it holds: 0 if it is not numeric, None for an array with no value.
    width: int | None
    value: tuple[float, ...] | None
    signal: Signal | None
    sources: tuple[str, ...]
    factor: tuple[float, ...] | None
    offset: tuple[float, ...] | None
    #: It has no connection, yet shows that it had one: a blocked connection, or a factor left behind.
    cut: bool
    delayed: bool = False
    #: The value of a string, token or asset attribute, or of an array of them.
    strings: tuple[str, ...] | None = None
    #: If its signal is from a table that the caller gave: the column's heading, and the time of its last value.
    column: tuple[Place, float] | None = None

    @property
    def scaled(self) -> bool:
        """Whether a factor or an offset is authored, which is then the whole conversion."""
        return bool(self.factor or self.offset)

    @property
    def prim(self) -> str:
        return self.address.partition(".")[0]

    @property
    def name(self) -> str:
        return self.address.partition(".")[2]


def read_authored_ports(stage: Stage) -> dict[str, AuthoredPort]:
    """Every authored port by address. UsdLux's inputs are none, nor shading networks but an update graph's inputs."""
    ports: dict[str, AuthoredPort] = {}
    graphs = update_graphs(stage)
    with Tf.DiagnosticTrap() as trap:
        for prim in stage.prims:
            if graphs and str(prim.GetPath()) in graphs:
                ports.update((p.address, p) for p in _read_prim(stage, prim) if p.name.startswith("inputs:"))
            elif not (prim.IsA(UsdShade.Shader) or prim.IsA(UsdShade.NodeGraph)):
                ports.update((port.address, port) for port in _read_prim(stage, prim))
        trap.Clear()  # USD warns of connections that it drops; `connections_of` makes those errors
    return ports


def update_graphs(stage: Stage) -> set[str]:
    """The paths of the NodeGraphs that update steps name."""
    steps = (prim.GetRelationship(STEP_GRAPH) for prim in stage.prims if prim.GetTypeName() == "LunCoUpdateStep")
    named = (stage.usd.GetPrimAtPath(path) for each in steps if each for path in each.GetTargets())
    return {str(prim.GetPath()) for prim in named if prim and prim.GetTypeName() == "NodeGraph"}


def is_wired_primvar(prim: Usd.Prim, name: str) -> bool:
    """Whether a property is a primvar with a connection, even a blocked one."""
    attribute = prim.GetAttribute(name) if name.startswith("primvars:") else None
    return bool(attribute and attribute.HasAuthoredConnections())


def _light_properties(prim: Usd.Prim) -> set[str]:
    """Those for shadows and shaping are the renderer's to read or report, even if their schemas are not applied."""
    if not prim.HasAPI(UsdLux.LightAPI):
        return set()
    optional = map(Usd.SchemaRegistry().FindAppliedAPIPrimDefinition, ("ShapingAPI", "ShadowAPI"))
    return {name for schema in (prim.GetPrimDefinition(), *optional) for name in schema.GetPropertyNames()}


def _read_prim(stage: Stage, prim: Usd.Prim) -> list[AuthoredPort]:
    authored = prim.GetAuthoredPropertyNames()
    names = [name for name in authored if name.startswith(("inputs:", "outputs:")) or is_wired_primvar(prim, name)]
    scaled = {name.split(":", 2)[2] for name in authored if name.startswith(WIRE_OPTIONS)}
    own = _light_properties(prim) if names else ()
    ports = []
    for name in names:
        with stage.reading(prim):
            attribute = prim.GetAttribute(name)
            if not attribute:
                raise stage.refusal(prim.GetProperty(name), "is a relationship", "Author `.connect` on a float.")
            if name not in own or attribute.HasAuthoredConnections():
                ports.append(_read_port(stage, attribute, scaled))
    for short in sorted(scaled - {name.partition(":")[2] for name in names}):
        address = f"{prim.GetPath()}.inputs:{short}"
        ports.append(AuthoredPort(address, "", None, None, None, (), None, None, cut=True))
    return ports


def _read_port(stage: Stage, attribute: Usd.Attribute, scaled: set[str]) -> AuthoredPort:
    prim, type_name = attribute.GetPrim(), attribute.GetTypeName()
    side, _, short = attribute.GetName().partition(":")
    blank = numbers(type_name.scalarType.defaultValue, type_name.scalarType)
    value = stage.vector(prim, attribute.GetName()) if blank else None
    if value and not all(map(math.isfinite, value)):
        raise stage.refusal(attribute, "is infinite", "Author a finite value.")
    width = 0 if not blank else len(value) if value is not None else None if type_name.isArray else len(blank)
    sources = connections_of(stage, attribute)
    # One factor or delay serves a name: it belongs to the input's wire if there is one, else to the output's.
    twin = prim.GetAttribute(f"{'outputs' if side == 'inputs' else 'inputs'}:{short}")
    twin_wired = bool(twin and twin.GetConnections())
    owns_scaling = short in scaled and not (twin_wired and (side == "outputs" or not sources))
    factor, offset = (stage.vector(prim, key + short) if owns_scaling else None for key in (_FACTOR, _OFFSET))
    return AuthoredPort(
        address=str(attribute.GetPath()),
        type_name=str(type_name),
        width=width,
        value=value,
        signal=_signal(stage, attribute) if value is not None else None,
        sources=sources,
        factor=factor,
        offset=offset,
        cut=not sources and (owns_scaling or attribute.HasAuthoredConnections()),
        delayed=owns_scaling and _is_delayed(stage, prim, _DELAY + short),
        strings=None if blank else _strings(stage, attribute),
    )


def _strings(stage: Stage, attribute: Usd.Attribute) -> tuple[str, ...] | None:
    """An asset gives the full path of its file, which is how a model is told where its table is."""
    prim, name, type_name = attribute.GetPrim(), attribute.GetName(), attribute.GetTypeName()
    if type_name == Sdf.ValueTypeNames.Asset:
        authored = stage.asset(prim, name)
        return (str(stage.assets.find(*authored) or authored[1] / authored[0]),) if authored else None
    value = stage.value(prim, name)
    if value is None or type_name.scalarType not in (Sdf.ValueTypeNames.String, Sdf.ValueTypeNames.Token):
        return None
    if attribute.ValueMightBeTimeVarying():
        raise stage.refusal(attribute, "is a string, and cannot have time samples", "Write it from Python.")
    return tuple(value) if type_name.isArray else (value,)


def _is_delayed(stage: Stage, prim: Usd.Prim, name: str) -> bool:
    value = stage.value(prim, name)
    if not isinstance(value, bool | None):
        remedy = f"A delay is always one tick. Author `bool {name} = true`."
        raise stage.refusal(prim.GetAttribute(name), f"is a {prim.GetAttribute(name).GetTypeName()}", remedy)
    return bool(value)


def connections_of(stage: Stage, attribute: Usd.Attribute) -> tuple[str, ...]:
    """What an attribute is connected to, in address order."""
    if not attribute.HasAuthoredConnections():
        return ()
    sources = attribute.GetConnections()
    edits = Sdf.PathListOp()
    for spec in reversed(attribute.GetPropertyStack(Usd.TimeCode.Default())):
        if spec.HasInfo("connectionPaths"):
            edits = spec.GetInfo("connectionPaths")
    if len(sources) < len(asked := edits.GetAddedOrExplicitItems()):
        raise stage.refusal(
            attribute,
            f"USD dropped a connection among {', '.join(map(str, asked))}: it leaves its referenced asset",
            "Connect to an input on the asset's root prim, and wire that from the referencing layer.",
        )
    return tuple(sorted(map(str, sources)))


def is_whole(type_name: Sdf.ValueTypeName) -> bool:
    """Whether it is of integers or booleans, which are held between samples."""
    return np.asarray(type_name.scalarType.defaultValue).dtype.kind in "biu"


def _signal(stage: Stage, attribute: Usd.Attribute) -> Signal | None:
    """The attribute's time samples or spline, detached from the stage. None if it is constant."""
    start, rate, type_name = stage.start, stage.rate, attribute.GetTypeName()
    source = attribute.GetResolveInfo(start).GetSource()
    if source == Usd.ResolveInfoSourceSpline:
        spline = Ts.Spline(attribute.GetSpline())

        def evaluate(times: NDArray[np.float64]) -> NDArray[np.float64]:
            found = (spline.Eval(_codes(float(time), start, rate)) for time in times)
            return np.array([[math.nan if value is None else value] for value in found])

        return evaluate
    codes = np.array(attribute.GetTimeSamples())
    if not codes.size:
        return None
    rows = [numbers(attribute.Get(code), type_name) for code in codes]
    if any(row is None or len(row) != len(rows[0] or ()) for row in rows):
        raise stage.refusal(attribute, "has a blocked or resized time sample", "Give each sample a full value.")
    values = np.array(rows)
    stepped = is_whole(type_name) or stage.usd.GetInterpolationType() == Usd.InterpolationTypeHeld

    def interpolate(times: NDArray[np.float64]) -> NDArray[np.float64]:
        at = _codes(times, start, rate)
        if stepped:
            return np.asarray(values[np.maximum(np.searchsorted(codes, at, side="right") - 1, 0)])
        return np.column_stack([np.interp(at, codes, column) for column in values.T])

    return interpolate


def _codes(times: NDArray[np.float64] | float, start: float, rate: float) -> NDArray[np.float64]:
    """Time codes, rounded so that a tick which falls on a sample is not a last digit before it."""
    return np.round(start + times * rate, 9)
