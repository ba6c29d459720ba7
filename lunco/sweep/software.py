"""The software on which a result depends."""

from __future__ import annotations

import functools
from pathlib import Path

from lunco.native import PLATFORM, digest
from lunco.simulation.provenance.manifest import versions

_PACKAGE = Path(__file__).resolve().parents[1]


@functools.cache
def software() -> dict[str, str]:
    """lunco's code is hashed, since two checkouts may have one version number."""
    names = sorted(path.relative_to(_PACKAGE).as_posix() for path in _PACKAGE.rglob("*"))
    code = [name for name in names if name.endswith((".py", ".c", ".h", ".wgsl")) and not name.startswith("library/")]
    found = {name: version for name, version in versions().items() if name not in ("ziglang", "python")}
    return found | {"lunco's code": digest(*((_PACKAGE / name).read_bytes() for name in code)), "platform": PLATFORM}
