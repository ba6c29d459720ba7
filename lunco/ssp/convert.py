"""Turns an SSP system into a stage on disk."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from pxr import Sdf

from lunco.errors import Diagnostics, Place, refusal
from lunco.ssp.author import Author
from lunco.ssp.read import read_structure
from lunco.ssp.resolve import resolve
from lunco.ssp.system import Structure, file_names, prim_name
from lunco.stage.stage import DEFAULT_TICK_RATE


def import_system(file: Path, output: Path, diagnostics: Diagnostics) -> Structure:
    """Write the stage and, beside it, a folder of its FMUs. Nothing is overwritten, and a failure leaves nothing."""
    structure = read_structure(file, diagnostics)
    resolve(structure.root, diagnostics)
    folder, names = output.with_name(f"{output.stem}_fmus"), file_names(structure.root)
    for path in (output, *([folder] if names else [])):
        if path.exists() or path.is_symlink():
            raise refusal(
                "exists already, and is not overwritten", "Remove it, or name another file.", Place(str(path))
            )

    layer, rate = Sdf.Layer.CreateAnonymous(".usda"), structure.tick_rate or DEFAULT_TICK_RATE
    root = Sdf.Path.absoluteRootPath.AppendChild(prim_name(structure.root.name))
    author = Author(layer, lambda fmu: f"./{folder.name}/{names[fmu]}", lambda time: time * rate, diagnostics)
    author.write(structure.root, root, unwrap=structure.wrapper)
    layer.documentation, layer.timeCodesPerSecond = f"Imported from {file.name}.", rate
    layer.pseudoRoot.SetInfo("metersPerUnit", 1.0)
    if not structure.wrapper:
        layer.defaultPrim = root.name
    if structure.tick_rate:
        layer.customLayerData = {"lunco:tickRate": rate}
    if structure.duration:
        layer.startTimeCode, layer.endTimeCode = 0, round(structure.duration * rate, 9)

    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".importing-", dir=output.parent) as name:
        scratch = Path(name)
        (scratch / output.name).write_text(layer.ExportToString(), encoding="utf-8")
        if names:
            (scratch / folder.name).mkdir()
            for fmu, copy in names.items():
                shutil.copyfile(fmu, scratch / folder.name / copy)
            (scratch / folder.name).rename(folder)
        try:
            (scratch / output.name).rename(output)
        except BaseException:
            if names:
                folder.rename(scratch / folder.name)
            raise
    return structure
