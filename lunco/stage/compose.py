"""Composes the stage that a run sees: the user's layers, override layers and variant choices."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from pxr import Sdf, Tf, Usd, UsdGeom

from lunco.errors import Diagnostics, Place, refusal
from lunco.stage.assets import Assets, Packed
from lunco.stage.bounds import require_composable
from lunco.stage.layers import Layers
from lunco.stage.stage import Stage, all_prims
from lunco.stage.twins import default_scene
from lunco.text import noting_files, suggest

_VARIANT = re.compile(r"(?:(/[^{:.=]*)[{:.])?([\w-]+)=([^}]+)\}?")


def compose(
    source: Path | Usd.Stage,
    *,
    layers: Sequence[Path] = (),
    variants: Sequence[str] = (),
    libraries: Sequence[Path] = (),
    dt: float | None = None,
    expand: Callable[[Stage], None] | None = None,
    packed: Packed | None = None,
) -> Stage:
    """Open `source`. Later `layers` are stronger. A variant is `/Prim{set=choice}` or `set=choice`.

    `expand` may add prims with `Stage.underlay`, before anything else reads the stage.
    """
    diagnostics = Diagnostics()
    with noting_files() as manifests:
        source = default_scene(source) if isinstance(source, Path) else source
    given = None if isinstance(source, Path) else source
    root_file = given.GetRootLayer().realPath if given else str(source)
    assets = Assets(libraries, Path(root_file).resolve().parent if root_file else None, diagnostics, packed)
    assets.note_manifests(manifests)
    opened = Layers(assets, reload=not given)
    with noting_files(assets.files), Tf.DiagnosticTrap() as trap:
        root = opened.open(given.GetRootLayer() if given else source)
        overrides = [opened.open(path) for path in reversed(layers)]
        if given:
            overrides.append(opened.open(given.GetSessionLayer()))
        session = Sdf.Layer.CreateAnonymous("overrides.usda")
        for layer in overrides:
            # An override that states no rate of its own counts time codes as the stage does.
            own_rate = layer.HasTimeCodesPerSecond() or layer.HasFramesPerSecond()
            session.subLayerPaths.append(layer.identifier)
            scale = 1.0 if own_rate else layer.timeCodesPerSecond / root.timeCodesPerSecond
            session.subLayerOffsets[len(session.subLayerPaths) - 1] = Sdf.LayerOffset(0.0, scale)
        require_composable([root, *overrides], opened.file)
        usd = _open(root, session, given, opened)
        for variant in variants:
            select_variant(usd, variant)
        trap.Clear()  # USD's warnings repeat the composition errors, which are reported below
    stage = Stage(usd, opened, assets, diagnostics, [*overrides, root], dt)
    _report_composition(stage, opened)
    if expand:
        with noting_files(assets.files):
            expand(stage)
    _report_surprises(stage, opened, [*overrides, root])
    return stage


def _open(root: Sdf.Layer, session: Sdf.Layer, like: Usd.Stage | None, opened: Layers) -> Usd.Stage:
    """The composed stage, masked, muted and loaded as the caller's own stage is."""
    with Tf.DiagnosticTrap() as trap:  # errors of a broken layer come back through `Layers.failure`
        try:
            if like is None:
                return Usd.Stage.Open(root, session)
            usd = Usd.Stage.OpenMasked(root, session, like.GetPathResolverContext(), like.GetPopulationMask())
            muted = set(like.GetMutedLayers())
            usd.MuteAndUnmuteLayers([x.identifier for x in usd.GetUsedLayers() if opened.file(x) in muted], [])
            usd.SetLoadRules(like.GetLoadRules())
            usd.SetInterpolationType(like.GetInterpolationType())
            return usd
        except Tf.ErrorException as error:
            raise opened.failure(str(error)) or refusal(str(error).strip()) from None
        finally:
            trap.Clear()


def _owners(usd: Usd.Stage, text: str) -> tuple[list[Sdf.Path], str, str]:
    """The prims that a choice concerns, its variant set and its variant."""
    place = Place(subject=f"--variant {text}")
    parsed = _VARIANT.fullmatch(text)
    if not parsed:
        raise refusal("not a variant choice", "Write '/Prim{set=choice}', or set=choice for all prims.", place)
    path, name, choice = parsed.groups()
    named = [prim for prim in all_prims(usd) if path in (None, str(prim.GetPath()))]
    owners = [prim.GetPath() for prim in named if prim.GetVariantSets().HasVariantSet(name)]
    if not owners:
        sets = [f"{p.GetPath()}{{{s}=}}" for p in all_prims(usd) for s in p.GetVariantSets().GetNames()]
        raise refusal("no such variant set", suggest(text, sets, "The stage has no variant sets."), place)
    return owners, name, choice


def every_choice(usd: Usd.Stage, text: str) -> list[str]:
    """The variants that `set=*` or `/Prim{set=*}` stands for."""
    owners, name, _ = _owners(usd, text)
    sets = (usd.GetPrimAtPath(owner).GetVariantSet(name) for owner in owners)
    if not (choices := sorted({choice for each in sets for choice in each.GetVariantNames()})):
        raise refusal("this variant set is empty", "Give it variants.", Place(subject=f"--variant {text}"))
    return choices


def select_variant(usd: Usd.Stage, text: str) -> None:
    place, (owners, name, choice) = Place(subject=f"--variant {text}"), _owners(usd, text)
    if choice == "*":
        remedy = f"Choose one of {', '.join(every_choice(usd, text))}."
        raise refusal("only `lunco verify` can run every variant", remedy, place)
    with Usd.EditContext(usd, usd.GetSessionLayer()):
        for owner in owners:
            prim = usd.GetPrimAtPath(owner)
            if not prim:  # an ancestor's choice removed it
                continue
            if prim.IsInstanceProxy():
                raise refusal(f"{owner} is inside an instance", "Choose the variant in its asset.", place)
            variant_set = prim.GetVariantSet(name)
            if choice not in variant_set.GetVariantNames():
                remedy = suggest(choice, variant_set.GetVariantNames())
                raise refusal(f"{owner} has no variant '{choice}' in '{name}'", remedy, place)
            variant_set.SetVariantSelection(choice)


def _report_composition(stage: Stage, opened: Layers) -> None:
    used = {opened.file(layer) for layer in stage.usd.GetUsedLayers()}
    stage.diagnostics.extend(warning for file in sorted(used) for warning in opened.warnings.get(file, ()))
    for error in stage.usd.GetCompositionErrors():
        text = re.sub(r"anon:\w+:", "", " ".join(str(error).split()))
        text = re.sub(r"@(lunco|twin):/+", r"@\1://", text)  # USD has folded the slashes
        if failure := opened.failure(text):
            stage.diagnostics.extend(failure.diagnostics)
            continue
        missing = re.match(r"Could not (?:open asset|load sublayer) @([^@]*)@", text)
        place = stage.place(str(error.rootSite.path))
        if missing:
            remedy = stage.assets.advice(missing[1], Path(place.file).parent)
            stage.diagnostics.error(place, f"cannot find the layer @{missing[1]}@", remedy)
        else:
            stage.diagnostics.error(place, text, "Correct the reference, payload or sublayer.")


def _report_surprises(stage: Stage, opened: Layers, top_layers: Sequence[Sdf.Layer]) -> None:
    """What USD allows without a word, but seldom is meant."""
    usd = stage.usd
    for prim in stage.prims:
        for name in prim.GetVariantSets().GetNames() if prim.HasVariantSets() else ():
            choice, choices = prim.GetVariantSet(name).GetVariantSelection(), prim.GetVariantSet(name).GetVariantNames()
            if choice and choice not in choices:
                stage.warn(prim, f"selects '{choice}', which the variant set '{name}' lacks", suggest(choice, choices))
    pending = [spec for layer in top_layers for spec in layer.rootPrims]
    for spec in pending:
        prim = usd.GetPrimAtPath(spec.path)
        pending += spec.nameChildren
        arcs = prim and len(prim.GetPrimStack()) > 1
        if spec.properties and prim and not prim.HasDefiningSpecifier() and not arcs:
            advice = suggest(str(spec.path), (str(each.GetPath()) for each in stage.prims))
            stage.warn(prim, "this `over` has no effect: no layer defines the prim", advice)
    own = {"metersPerUnit": stage.metres, "upAxis": UsdGeom.GetStageUpAxis(usd), "kilogramsPerUnit": stage.kilograms}
    for layer in sorted(usd.GetUsedLayers(), key=opened.file):
        for key, value in own.items():
            if layer.pseudoRoot.HasInfo(key) and (theirs := layer.pseudoRoot.GetInfo(key)) != value:
                message = f"has {key} = {theirs}, but is read with the stage's {value}"
                remedy = "USD converts nothing. Scale or turn the prim that references it, or make the two agree."
                stage.diagnostics.warning(Place(opened.file(layer)), message, remedy)
