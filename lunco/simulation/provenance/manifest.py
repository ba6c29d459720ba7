"""What a result came from: every input with its hash, the options, the software and the device."""

from __future__ import annotations

import functools
import platform
from typing import TYPE_CHECKING, Any

import numpy as np

from lunco.native import PLATFORM
from lunco.simulation.provenance.inputs import text_hash
from lunco.simulation.values import Value

if TYPE_CHECKING:
    from lunco.simulation.twin import Twin

FORMAT = 1
_LIBRARIES = ("lunco", "numpy", "usd-core", "mujoco-core", "fmpy", "wgpu", "ziglang")


def manifest(twin: Twin) -> dict[str, Any]:
    """Ready for JSON. It holds no date, so the same run gives the same manifest. Ask for it once a run has started."""
    recipe, inputs, pack = twin.recipe, twin.recipe.inputs, twin.recipe.pack
    names = inputs.names()
    hashes = {names[file]: hashed for file, hashed in inputs.hashes().items()} | inputs.unsaved
    if recipe.spawned:
        hashes["(in memory) spawns"] = text_hash(recipe.spawned)
    return {
        "format": FORMAT,
        "stage": inputs.stage,
        "versions": dict(versions()),
        "platform": PLATFORM,
        "dt": twin.stage.dt,
        "options": {
            "dt": recipe.dt,
            "set": {address: _shown(value) for address, value in recipe.settings.items()},
            **({"inputs": [inputs.name(table.file) for table in recipe.tables]} if recipe.tables else {}),
            "layers": [inputs.name(layer) for layer in recipe.layers],
            "variants": [*recipe.variants, *([f"quality={recipe.quality}"] if recipe.quality else [])],
            "libraries": recipe.library_names,
            "trust_fmus": recipe.trust_fmus,
        },
        "device": _device(twin),
        "pack": pack and {"sha256": pack.sha256, "platform": pack.platform, "versions": dict(pack.versions)},
        "inputs": dict(sorted(hashes.items())),
    }


@functools.cache
def versions() -> dict[str, str]:
    """Of lunco and of the libraries that can change a result, where they are installed."""
    from importlib import metadata

    found = {name: [each.version for each in metadata.distributions(name=name)] for name in _LIBRARIES}
    return {name: listed[0] for name, listed in found.items() if listed} | {"python": platform.python_version()}


def _shown(value: Value) -> Any:
    """Bytes are hexadecimal, and what is not finite is text, since JSON has neither."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(plain, bytes):
        return plain.hex()
    if isinstance(plain, str):
        return str(plain)
    if isinstance(plain, int | float):
        return plain if np.isfinite(float(plain)) else str(plain)
    return [_shown(each) for each in plain] if hasattr(plain, "__getitem__") else str(plain)


def _device(twin: Twin) -> dict[str, str] | None:
    """The adapter, if the twin simulates on it or has drawn with it."""
    if not (twin.fields or twin.ownership.groups or "renderer" in vars(twin)):
        return None
    from lunco.gpu import NoAdapterError, get_device

    try:
        info = get_device().adapter.info
    except NoAdapterError:
        return None
    keys = {"name": "device", "type": "adapter_type", "backend": "backend_type", "driver": "description"}
    return {name: str(info[key]) for name, key in keys.items()}
