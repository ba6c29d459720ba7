"""Compiles a Modelica class to an FMI 3 FMU. `build.py` lists the passes."""

from lunco.modelica.build import Translation, translate

__all__ = ["Translation", "translate"]
