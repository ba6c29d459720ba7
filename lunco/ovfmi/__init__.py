"""NVIDIA's FMI schema for USD, as programs and wires in memory.

mappings      its prims, as what each number of each variable is bound to
models        the variables of an instance, with their ports
routes        the ports that stand for a prim's attributes
expand        authors the programs, the relays and the wires
"""

from lunco.ovfmi.expand import expand_programs

__all__ = ["expand_programs"]
