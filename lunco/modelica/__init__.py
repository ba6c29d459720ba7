"""Compiles Modelica to FMI 3 FMUs.

    front/            parse, look up, instantiate and take apart into scalar equations
    events            make relations and samples explicit
    matching, sort    decide which equation gives which variable, in what order, and tear the loops
    system            do that for time 0 and for afterwards
    emit, describe    write C and modelDescription.xml
    runtime/          the C that every FMU shares: Newton's method, the integrators and the FMI functions

`passes` runs them in turn, and `build` caches and compiles the result. `omc/` is the second compiler.
"""

from lunco.modelica.build import search_path, translate, translate_with, wiring_of
from lunco.modelica.request import COMPILERS, Connection, Link, Network, Source, sources_of

__all__ = [
    "COMPILERS",
    "Connection",
    "Link",
    "Network",
    "Source",
    "search_path",
    "sources_of",
    "translate",
    "translate_with",
    "wiring_of",
]
