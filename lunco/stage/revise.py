"""A stage again, with one more override layer. No file that it has read is read again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from pxr import Sdf, Tf, Usd

from lunco.errors import Diagnostics
from lunco.stage.compose import _open, _report_composition, _report_surprises, select_variant
from lunco.stage.stage import Stage
from lunco.text import noting_files


def layer_for(stage: Stage, file: Path) -> Sdf.Layer:
    """A USD file as a layer that a revision of this stage can reference."""
    with noting_files(stage.assets.files):
        return stage._layers.open(file)


def revise(
    base: Stage,
    variants: Sequence[str],
    layer: Sdf.Layer,
    edit: Callable[[Usd.Stage], None],
    expand: Callable[[Stage], None],
) -> Stage:
    """`base` as `compose` gave it, beneath `layer`. `edit` may first author in that layer."""
    root, earlier = base.usd.GetRootLayer(), base.usd.GetSessionLayer()
    session = Sdf.Layer.CreateAnonymous("overrides.usda")
    for index, path in enumerate(earlier.subLayerPaths):
        session.subLayerPaths.append(path)
        session.subLayerOffsets[index] = earlier.subLayerOffsets[index]
    top_layers = [*map(Sdf.Layer.Find, earlier.subLayerPaths), root]
    layer.timeCodesPerSecond = base.rate
    with Tf.DiagnosticTrap() as trap:
        try:
            usd = _open(root, session, base.usd, base._layers)
            for variant in variants:
                select_variant(usd, variant)
            session.subLayerPaths.insert(0, layer.identifier)
            with Usd.EditContext(usd, layer):
                edit(usd)
        finally:
            trap.Clear()  # USD's warnings repeat the composition errors, which are reported below
    stage = Stage(usd, base._layers, base.assets, Diagnostics(), top_layers, base.dt)
    _report_composition(stage, base._layers)
    with noting_files(stage.assets.files):
        expand(stage)
    _report_surprises(stage, base._layers, top_layers)
    return stage
