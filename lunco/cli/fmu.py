"""`lunco fmu build`. It needs neither USD nor the solver, so it imports neither."""

from __future__ import annotations

import sys
from argparse import Namespace

from lunco.cli.main import GOOD, output_file
from lunco.errors import Place, refusal
from lunco.modelica import Source, search_path, translate_with
from lunco.native import PLATFORM, TARGETS
from lunco.text import SHIPPED, require_folders

_SYSTEMS = {"linux": ["x86_64-linux"], "windows": ["x86_64-windows"], "darwin": ["aarch64-darwin", "x86_64-darwin"]}


def fmu_build(arguments: Namespace) -> int:
    platforms = [PLATFORM]
    for name in (word.replace("macos", "darwin") for given in arguments.platform for word in given.lower().split(",")):
        if name not in _SYSTEMS and name not in TARGETS:
            raise refusal("no such platform", f"Choose from {', '.join([*_SYSTEMS, *TARGETS])}.", Place(subject=name))
        platforms += _SYSTEMS.get(name, [name])
    platforms, libraries = list(dict.fromkeys(platforms)), require_folders(arguments.library)
    file, output = arguments.file.resolve(), output_file(arguments.output, ".fmu")
    folders = search_path(libraries, [*libraries, *file.parents, SHIPPED])
    translation = translate_with("auto", Source(file, arguments.model), folders)
    for found in translation.diagnostics:
        print(found, file=sys.stderr)
    translation.package(output, platforms)
    print(f"{output}: {translation.identifier} for {', '.join(platforms)}")
    return GOOD
