"""`lunco why` and `lunco graph`."""

from __future__ import annotations

from argparse import Namespace

from lunco import explain
from lunco.cli.commands import warned_twin
from lunco.cli.main import GOOD, output_file
from lunco.errors import Place, refusal


def why(arguments: Namespace) -> int:
    trace = explain.trace_after(warned_twin(arguments), arguments.port, arguments.at, arguments.runner)
    print(explain.as_json(trace) if arguments.json else explain.as_text(trace))
    return GOOD


def graph(arguments: Namespace) -> int:
    suffix = arguments.output.suffix.lower()
    if not (write := {".svg": explain.as_svg, ".dot": explain.as_dot}.get(suffix)):
        raise refusal("only .svg or .dot can be written", "Name a .svg or .dot file.", Place(str(arguments.output)))
    twin = warned_twin(arguments)
    twin.stage.diagnostics.raise_errors()
    text = write(explain.make_diagram(twin, arguments.prim))
    output_file(arguments.output, suffix).write_text(text, encoding="utf-8")
    return GOOD
