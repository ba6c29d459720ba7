"""Reads the viewer's twin, and knows which of its files have been saved since."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Protocol

from lunco.errors import InputError
from lunco.simulation import Twin
from lunco.simulation.values import Reading, Value
from lunco.text import noting_files
from lunco.viewer.overrides import save_overrides
from lunco.viewer.watch import Watch

#: Files that decide only how things look, or that a run can adopt.
_LOOKS = (".wgsl", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".tga", ".webp", ".hdr", ".exr")


class Assemble(Protocol):
    def __call__(self, values: Mapping[str, Value], /, *variants: str) -> Twin:
        """Reads the stage with further values and variant choices."""


class Loader:
    def __init__(self, assemble: Assemble, layers: Collection[Path]) -> None:
        """Edits may be saved into the stage's override `layers`."""
        self._assemble, self._layers = assemble, {layer.resolve() for layer in layers}
        self._watch = Watch()
        self._own_files: set[Path] = set()
        #: The files that have been saved since the twin that is shown was read.
        self.unloaded: set[Path] = set()
        #: The quality level that was chosen in the viewer, if one was.
        self.quality = ""

    def notice_saves(self, now: float) -> bool:
        """Whether more have been saved, given the wall clock in seconds."""
        self.unloaded |= (changed := self._watch.changed(now))
        return bool(changed)

    @property
    def only_looks_differ(self) -> bool:
        return all(file.suffix.lower() in _LOOKS for file in self.unloaded)

    def read(self, parameters: Mapping[str, Reading]) -> Twin:
        """A twin that can run and be drawn. Those `parameters` that it no longer has are left out."""
        with noting_files() as files:
            try:
                twin = self._assemble(parameters, *([f"quality={self.quality}"] if self.quality else []))
                if gone := [address for address in parameters if not twin.ports.find(address)]:
                    return self.read({a: value for a, value in parameters.items() if a not in gone})
                twin.stage.diagnostics.raise_errors()
                _ = twin.renderer
                for participant in twin.participants:
                    participant.prepare()
            finally:
                self._watch.add(files)
        self._own_files = files - self._layers
        return twin

    def read_again(self, parameters: Mapping[str, Reading]) -> Twin:
        """A chosen quality level is given up if the stage no longer has it."""
        try:
            return self.read(parameters)
        except InputError:
            if not self.quality or self.quality in quality_levels(self._assemble({}))[0]:
                raise
        self.quality = ""
        return self.read(parameters)

    def save(self, twin: Twin, edits: Mapping[str, Reading], file: Path) -> None:
        """As an override layer, whose saving is then no news."""
        save_overrides(twin, edits, file, self._own_files)
        self._watch.accept(file.resolve())


def quality_levels(twin: Twin) -> tuple[list[str], str]:
    """The choices that every `quality` variant set has, and those that are selected."""
    owners = (prim for prim in twin.stage.prims if prim.HasVariantSets())
    sets = [prim.GetVariantSet("quality") for prim in owners if prim.GetVariantSets().HasVariantSet("quality")]
    shared = set.intersection(*(set(each.GetVariantNames()) for each in sets)) if sets else set()
    return sorted(shared), ", ".join(sorted({each.GetVariantSelection() or "none" for each in sets}))
