"""Finds what a twin could come to need beyond what it has read: that of its other variants."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pxr import Ar, Sdf, UsdUtils

from lunco.errors import Diagnostic, InputError, Place
from lunco.simulation.twin import Twin, reread
from lunco.stage import Stage
from lunco.text import note_file, noting_files

#: Every variant is tried. Combinations of several are, until there are this many twins.
_MOST_COMBINED = 24
_MOST_MEMBERS = 200

#: A variant set's name and its variants. The prims that have the same one are switched together.
_Set = tuple[str, tuple[str, ...]]


def with_variants(twin: Twin, warnings: list[Diagnostic]) -> list[Twin]:
    """The twin, then the twins of its other variants. Those that have errors add to the `warnings`."""
    found: list[tuple[Twin, frozenset[tuple[_Set, str]]]] = [(twin, frozenset())]
    seen, tried = set[tuple[_Set, str]](), set[frozenset[tuple[_Set, str]]]()
    for parent, chosen in found:
        for kind, choice, texts in _switches(parent.stage):
            state, new = chosen | {(kind, choice)}, (kind, choice) not in seen
            if kind in dict(chosen) or state in tried or not (new or len(tried) < _MOST_COMBINED):
                continue
            seen.add((kind, choice))
            tried.add(state)
            try:
                found.append((other := reread(parent, texts), state))
                other.stage.diagnostics.raise_errors()
            except InputError as error:
                if new:
                    first = error.diagnostics[0]
                    message = f"may not run from the pack: {': '.join(filter(None, (str(first.place), first.message)))}"
                    warnings.append(
                        Diagnostic("warning", Place(subject=f"--variant {texts[0]}"), message, first.remedy)
                    )
    return [each for each, _ in found]


def _switches(stage: Stage) -> Iterator[tuple[_Set, str, list[str]]]:
    """Each variant that is not selected, with the choices that select it."""
    owners: dict[_Set, dict[str, str]] = {}
    for prim in stage.prims:
        for name in prim.GetVariantSets().GetNames() if prim.HasVariantSets() and not prim.IsInstanceProxy() else ():
            own = prim.GetVariantSet(name)
            owners.setdefault((name, tuple(own.GetVariantNames())), {})[str(prim.GetPath())] = own.GetVariantSelection()
    for kind, selected in owners.items():
        for choice in kind[1]:
            if texts := [f"{path}{{{kind[0]}={choice}}}" for path, now in selected.items() if now != choice]:
                yield kind, choice, texts


def named_assets(stage: Stage) -> tuple[set[str], set[Path]]:
    """Every asset path in a layer, whether or not anything reads it, and the files that they name."""
    assets = set[str]()
    with noting_files() as files:
        for file, layer in stage.layers.opened().items():
            (copy := Sdf.Layer.CreateAnonymous()).TransferContent(layer)
            for asset in _asset_paths(copy):
                assets.add(asset)
                if not file.lower().endswith((".usdz", "]")):  # an archive has its own
                    with suppress(OSError):  # as for a name that is too long
                        stage.assets.find(asset, Path(file).parent)
    return assets, files


def _asset_paths(layer: Sdf.Layer) -> list[str]:
    found: list[str] = []

    def note(asset: str) -> str:
        found.append(Ar.SplitPackageRelativePathOuter(asset)[0].replace("\\", "/"))
        return asset

    UsdUtils.ModifyAssetPaths(layer, note)
    return list(filter(None, found))


def whole_packages(files: set[Path]) -> set[Path]:
    """The other classes of small Modelica packages, which a parameter may bring in."""
    with noting_files() as members:
        for folder in {file.parent for file in files if file.name in ("package.mo", "package.MO")}:
            if len(found := list(folder.rglob("*.[mM][oO]"))) < _MOST_MEMBERS:
                for file in found:
                    note_file(file)
    return members
