"""Keeps from USD what would overflow its stack or never finish composing."""

from __future__ import annotations

import codecs
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pxr import Sdf

from lunco import limits
from lunco.errors import Place
from lunco.stage.locate import index_lines
from lunco.text import read_text

_TEXT_HEADS = (b"#usda", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SKIPPED = re.compile(
    r'''""".*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*+"?'''
    r"""|'''.*?(?:'''|\Z)|'(?:\\.|[^'\\\n])*+'?"""
    r"|@[^@\n]*@?|<[^>\n]*>?|\#[^\n]*|//[^\n]*|/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)
_ARCS = ("references", "payload", "inheritPaths", "specializes")

#: The layer at the top of a layer stack, and a path in that stack. With no path, it stands for its sublayers.
_Site = tuple[Sdf.Layer, Sdf.Path | None]


def is_text(path: Path) -> bool:
    if path.suffix.lower() not in (".usda", ".usd") or not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(8).startswith(_TEXT_HEADS)


def require_parsable(path: Path) -> None:
    if is_text(path):
        limits.require_shallow(read_text(path), str(path), _SKIPPED)


class _Extent(NamedTuple):
    """What composing a site would give. A prim counts once more for each arc that leads from it."""

    prims: int = 0
    depth: int = 0
    arcs: int = 0


class _Step(NamedTuple):
    site: _Site
    child: bool = False
    arc: bool = False
    variant_set: str = ""


def require_composable(layers: Sequence[Sdf.Layer], file_of: Callable[[Sdf.Layer], str]) -> None:
    """Measures each site once, so references that multiply are counted without being followed."""
    extents: dict[_Site, _Extent] = {}
    stack_of = functools.cache(_stack)
    waiting: list[tuple[_Site, list[_Step] | None]] = [((x, Sdf.Path.absoluteRootPath), None) for x in layers]
    while waiting:
        site, steps = waiting.pop()
        if steps is not None:
            extents[site] = extent = _sum(steps, extents)
            for limit, count in zip((limits.PRIMS, limits.PRIM_DEPTH, limits.IMPORTS), extent, strict=True):
                if count > limit.most:
                    raise limit.error(_place(stack_of(site[0]), site[1], file_of))
        elif site not in extents:
            extents[site] = _Extent()  # what a cycle adds. USD names those
            steps = list(_steps(stack_of(site[0]), site[1]))
            waiting += [(site, steps), *((step.site, None) for step in steps)]


def _sum(steps: Sequence[_Step], extents: dict[_Site, _Extent]) -> _Extent:
    """Of the variants in a set, the largest counts."""
    prims, depth, arcs, variants = 1, 0, 0, dict[str, int]()
    for step in steps:
        below = extents[step.site]
        depth, arcs = max(depth, below.depth + step.child), max(arcs, below.arcs + step.arc)
        if step.variant_set:
            variants[step.variant_set] = max(variants.get(step.variant_set, 0), below.prims)
        else:
            prims += below.prims
    return _Extent(prims + sum(variants.values()), depth, arcs)


def _find(layer: Sdf.Layer, asset: str) -> Sdf.Layer | None:
    return Sdf.Layer.Find(asset if Sdf.Layer.IsAnonymousLayerIdentifier(asset) else layer.ComputeAbsolutePath(asset))


def _sublayers(layer: Sdf.Layer) -> list[Sdf.Layer]:
    return [found for asset in layer.subLayerPaths if asset and (found := _find(layer, asset))]


def _stack(top: Sdf.Layer) -> list[Sdf.Layer]:
    layers = [top]
    for layer in layers:
        layers += [each for each in _sublayers(layer) if each not in layers]
    return layers


def _steps(stack: Sequence[Sdf.Layer], path: Sdf.Path | None) -> Iterator[_Step]:
    top = stack[0]
    if path is None:
        yield from (_Step((each, None), arc=True) for each in _sublayers(top))
        return
    if path == Sdf.Path.absoluteRootPath:
        yield _Step((top, None))
    specs = [spec for layer in stack if (spec := layer.GetPrimAtPath(path))]
    for name in dict.fromkeys(name for spec in specs for name in spec.nameChildren.keys()):  # noqa: SIM118
        yield _Step((top, path.AppendChild(name)), child=True)
    for spec in specs:
        for key in spec.ListInfoKeys():
            for arc in spec.GetInfo(key).GetAppliedItems() if key in _ARCS else ():
                if isinstance(arc, Sdf.Path):
                    yield _Step((top, arc), arc=True)
                elif other := _find(spec.layer, arc.assetPath) if arc.assetPath else top:
                    yield _Step((other, arc.primPath or other.GetDefaultPrimAsPath()), arc=True)
        for name, choices in spec.variantSets.items():
            for choice in choices.variants.keys():  # noqa: SIM118
                yield _Step((top, path.AppendVariantSelection(name, choice)), variant_set=name)


def _place(stack: Sequence[Sdf.Layer], path: Sdf.Path | None, file_of: Callable[[Sdf.Layer], str]) -> Place:
    if path is None or path == Sdf.Path.absoluteRootPath:
        return Place(file_of(stack[0]))
    file = file_of(next(layer for layer in stack if layer.GetPrimAtPath(path)))
    return Place(file, index_lines(read_text(Path(file))).get(str(path)) if is_text(Path(file)) else None, str(path))
