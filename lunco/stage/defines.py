"""Reads the symbols that a prim defines for its WGSL file."""

from __future__ import annotations

import re

from pxr import Usd

from lunco.stage.stage import Stage


def read_defines(stage: Stage, prim: Usd.Prim) -> dict[str, str]:
    given, attribute = stage.value(prim, "info:wgsl:defines"), prim.GetAttribute("info:wgsl:defines")
    entries = () if given is None else given if attribute.GetTypeName().isArray else [given]
    found = [re.fullmatch(r"\s*([A-Za-z_]\w*)\s*(?:=\s*([-\w.]+)\s*)?", str(entry)) for entry in entries]
    if not all(found):
        raise stage.refusal(attribute, "is not a list of symbols", 'Author a string[]: ["FINE", "STEPS=8"].')
    return {each[1]: each[2] or "true" for each in found if each}
