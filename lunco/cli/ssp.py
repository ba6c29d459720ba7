"""`lunco ssp import` and `lunco ssp export`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable

from lunco.cli.commands import warned_twin
from lunco.cli.main import GOOD, output_file
from lunco.errors import Diagnostic, Diagnostics
from lunco.fmi import Program
from lunco.ssp import Graph, Structure, export_system, import_system
from lunco.text import counted


def ssp_import(arguments: Namespace) -> int:
    diagnostics = Diagnostics()
    structure = import_system(arguments.file, output_file(arguments.output, ".usda"), diagnostics)
    return _report(arguments, structure, diagnostics)


def ssp_export(arguments: Namespace) -> int:
    twin = warned_twin(arguments)
    twin.stage.diagnostics.raise_errors()
    said = set(twin.stage.diagnostics)
    programs = [each for each in twin.participants if isinstance(each, Program)]
    graph = Graph(twin.stage, twin.ports, twin.authored, twin.wiring.connections, programs, twin.held)
    structure = export_system(graph, output_file(arguments.output, ".ssp"))
    return _report(arguments, structure, (each for each in twin.stage.diagnostics if each not in said))


def _report(arguments: Namespace, structure: Structure, diagnostics: Iterable[Diagnostic]) -> int:
    for found in diagnostics:
        print(found, file=sys.stderr)
    elements = list(structure.root.walk())
    components = sum(bool(each.fmu) for each in elements)
    connections = sum(bool(connector.link) for each in elements for connector in each.used())
    print(f"{arguments.output}: {counted(components, 'component')}, {counted(connections, 'connection')}")
    return GOOD
