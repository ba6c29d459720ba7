"""Tells an import that Bevy or the Rust LunCo has, and lunco lacks, from a mistake."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

#: Those that have a file in `lunco://wgsl/bevy_pbr/`.
BEVY_FILES = tuple(
    f"bevy_pbr::{name}"
    for name in ("mesh_bindings", "mesh_functions", "mesh_types", "pbr_functions", "pbr_types", "view_transformations")
)
_BEVY = ("bevy_pbr::", "bevy_render::", "bevy_core_pipeline::")
#: These need that engine's terrain: its height maps, its cache of shadows and its sun.
_RUST = (
    *("lunco::terrain::", "lunco::horizon::", "lunco::transfer::"),
    *(f"lunco::lunar::{name}::" for name in ("regolith_factor", "opposition_surge", "ORTHO_GAIN")),
)


def is_lacking(path: str, provided: Iterable[str]) -> bool:
    """For a path that was not found. One that is a slip from what is `provided` is a mistake."""
    return f"{path}::".startswith((*_BEVY, *_RUST)) and not near(path, provided)


def near(path: str, provided: Iterable[str]) -> str | None:
    """The provided path, if any, that `path` or its start misspells."""
    parts = path.split("::")
    for each in provided:
        pairs = [pair for pair in zip(parts, each.split("::"), strict=False) if pair[0] != pair[1]]
        if len(pairs) == 1 and _is_slip(*pairs[0]):
            return each
    return None


def _is_slip(written: str, meant: str) -> bool:
    """Letters swapped, or one added, dropped or changed."""
    return max((Counter(written) - Counter(meant)).total(), (Counter(meant) - Counter(written)).total()) <= 1
