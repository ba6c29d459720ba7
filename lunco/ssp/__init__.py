"""SSP systems: as stages, beneath program prims, and from stages.

    system            the tree of elements and connectors that both directions share
    document, fmu     one XML file and the files that it may name; an FMU's variables
    read              SSD and SSB into the tree, with `bindings` for SSV and SSM, and `connections`
    resolve           types, units and open inputs, which SSP leaves implicit
    author            the tree as USD, which `convert` puts in a file and `expand` beneath a prim
    parameters        a system's parameters, which are passed on at load
    gather            a stage into the tree, with `components` and `tree`
    write             the tree as an archive

Only `write` and `convert` make files.
"""

from lunco.ssp.convert import import_system
from lunco.ssp.expand import expand_systems, is_system
from lunco.ssp.gather import Graph
from lunco.ssp.parameters import SystemParameters, pass_parameters
from lunco.ssp.system import Structure
from lunco.ssp.write import export_system

__all__ = [
    "Graph",
    "Structure",
    "SystemParameters",
    "expand_systems",
    "export_system",
    "import_system",
    "is_system",
    "pass_parameters",
]
