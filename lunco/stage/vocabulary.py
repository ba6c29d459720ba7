"""lunco's own schemas, read from their files, so that they are known whether or not the plugin is registered."""

from __future__ import annotations

import functools
import json
from pathlib import Path

from pxr import Sdf


@functools.cache
def vocabulary() -> dict[str, frozenset[str]]:
    """The `lunco:` properties of each type and API schema.

    Those of a schema also count, unapplied, on the kinds in its `customData = {string[] readOn = [...]}`.
    """
    found: dict[str, frozenset[str]] = {}
    for file in sorted(Path(__file__).with_name("schema").rglob("generatedSchema.usda")):
        layer = Sdf.Layer.OpenAsAnonymous(str(file))
        for schema in layer.rootPrims:
            names = frozenset(each.name for each in schema.properties if each.name.startswith("lunco:"))
            for kind in (schema.name, *schema.customData.get("readOn", ())):
                found[kind] = found.get(kind, frozenset()) | names
    return found


@functools.cache
def movable_types() -> frozenset[str]:
    """Those of lunco's types that have a transform."""
    files = Path(__file__).with_name("schema").rglob("plugInfo.json")
    plugins = (plugin for file in files for plugin in json.loads(file.read_text())["Plugins"])
    types = (each for plugin in plugins for each in plugin["Info"]["Types"].values())
    return frozenset(each["schemaIdentifier"] for each in types if "UsdGeomXformable" in each["bases"])
