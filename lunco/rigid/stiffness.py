"""How firmly contacts and limits hold."""

from __future__ import annotations

from typing import Any

# Contacts and limits give way by under a thousandth of what the load would move them in their time constant.
SOLIMP = (0.999, 0.9999, 0.001, 0.5, 2)


def solref(spec: Any) -> tuple[float, float]:
    """Critically damped, in two substeps."""
    return 2 * spec.option.timestep, 1
