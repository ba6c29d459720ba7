"""One function for each command. Results go to stdout and diagnostics to stderr."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lunco.cli.bake import is_bake, run_bake
from lunco.cli.main import BAD_INPUT, FAILED, GOOD, UNVERIFIED, output_file
from lunco.cli.profile import profiled
from lunco.cli.record import recording
from lunco.errors import NOWHERE, Diagnostic, InputError, Place, refusal
from lunco.graph import Port
from lunco.simulation import Simulation, Twin, assemble, select
from lunco.simulation.simulation import MOST_TICKS
from lunco.stage.compose import every_choice
from lunco.stage.twins import default_scene
from lunco.text import counted, show_text

if TYPE_CHECKING:
    from lunco.verify import Report


def stage_options(arguments: Namespace) -> dict[str, Any]:
    """For `assemble`."""
    return {
        "dt": arguments.dt,
        "values": dict(arguments.set),
        "inputs": arguments.inputs,
        "layers": arguments.layer,
        "variants": arguments.variant,
        "libraries": arguments.library,
        "trust_fmus": arguments.trust_fmus,
        "threads": arguments.threads,
    }


def _assemble(arguments: Namespace, *, probe: bool = True) -> Twin:
    return assemble(arguments.stage, **stage_options(arguments), probe=probe)


def warned_twin(arguments: Namespace) -> Twin:
    """The stage of a command, with its warnings printed."""
    twin = _assemble(arguments)
    for found in twin.stage.diagnostics.listed(verbose=arguments.verbose):
        if found.severity != "error":
            print(found, file=sys.stderr)
    return twin


def check(arguments: Namespace) -> int:
    twin = _assemble(arguments, probe=False)
    diagnostics = twin.stage.diagnostics
    if any(gprim.look.wirable for gprim in twin.sinks.scene.gprims):
        from lunco.gpu import NoAdapterError

        try:
            _ = twin.renderer
        except NoAdapterError:
            diagnostics.extend([Diagnostic("note", NOWHERE, "no GPU adapter, so shaders were read but not compiled")])
        except InputError as error:
            diagnostics.extend(error.diagnostics)
    for found in (listed := diagnostics.listed(verbose=arguments.verbose)):
        print(found, file=sys.stderr)
    errors, warnings = (sum(found.severity == kind for found in listed) for kind in ("error", "warning"))
    problems = ", ".join(counted(count, noun) for count, noun in ((errors, "error"), (warnings, "warning")) if count)
    print(f"{twin.stage.file}: {problems or 'ok'}, {counted(len(twin.wiring.connections), 'wire')}")
    return BAD_INPUT if errors or (warnings and arguments.strict) else GOOD


def _sources(twin: Twin, port: Port) -> list[str]:
    """Those of its wires, also of one that has become an equation of a network."""
    wired = [source.address for wire in twin.wiring.feeding(port) for source in wire.sources]
    linked = twin.authored.get(port.address.replace(".outputs:", ".inputs:"))
    return wired or (
        list(linked.sources)
        if linked and twin.ports.find(linked.address) == replace(port, address=linked.address)
        else []
    )


def ports(arguments: Namespace) -> int:
    twin = warned_twin(arguments)
    with Simulation(twin, twin.start(arguments.runner)) as sim:
        sim.run(arguments.at)
        values = sim.read_ports(arguments.prim)
    rows = [
        (address, value, port.spec.unit, _sources(twin, port))
        for address, value in values.items()
        for port in [twin.ports[address]]
    ]
    if arguments.json:
        table = {address: {"value": value, "unit": unit, "sources": sources} for address, value, unit, sources in rows}
        print(json.dumps({"time": sim.time, "ports": table}, indent=2, default=bytes.hex))
        return GOOD
    if not rows:
        print(
            f"{arguments.prim or twin.stage.file} has no ports; a glob such as '/Prim/*' looks below a prim",
            file=sys.stderr,
        )
    width = max(map(len, values), default=0)
    for address, value, unit, sources in rows:
        text = ", ".join(
            f"{each:.6g}" if isinstance(each, float) else show_text(each)
            for each in (value if isinstance(value, tuple) else [value])
        )
        shown = "" if unit == "1" else unit  # it would read as one more number
        print(f"{address:{width}}  {text:>12} {shown:6}{' <- ' + ' + '.join(sources) if sources else ''}".rstrip())
    return GOOD


def _end(arguments: Namespace, twin: Twin) -> float:
    end: float | None = twin.stage.duration if arguments.until is None else arguments.until
    if end is None:
        raise refusal("the stage has no time range", "Author endTimeCode, or give --until.", Place(twin.stage.file))
    return end


def run(arguments: Namespace) -> int:
    twin = warned_twin(arguments)
    if is_bake(arguments):
        if arguments.profile:
            raise refusal("--profile does not time a bake", "Name a .csv or .parquet file, or leave --profile out.")
        return run_bake(arguments, twin, _end(arguments, twin))
    with Simulation(twin, twin.start(arguments.runner)) as sim:
        addresses = select(sim.ports, sim.connections, arguments.record)
        end = _end(arguments, twin)
        sim.step(0)  # what fails at time 0 must not cost the user an earlier recording
        with recording(sim, addresses, arguments.output), profiled(sim) if arguments.profile else nullcontext():
            sim.run(end)
    return GOOD


def render(arguments: Namespace) -> int:
    from PIL import Image

    suffix, place = arguments.output.suffix.lower(), Place(str(arguments.output))
    if suffix not in (".png", ".mp4", ".webp"):
        raise refusal("only .png, .mp4 and .webp can be written", "Name a .png file, or an .mp4 for a video.", place)
    if suffix == ".png" and (arguments.until is not None or arguments.fps):
        raise refusal("--until and --fps are for a video", "Name an .mp4 file, or draw one picture with --at.", place)
    file, twin = output_file(arguments.output, suffix), warned_twin(arguments)
    scene = twin.sinks.scene
    if not scene.lights and not all(gprim.look.wirable for gprim in scene.gprims):
        print(
            Diagnostic(
                "warning", Place(twin.stage.file), "has no light, so lit surfaces are black", "Add a DistantLight."
            ),
            file=sys.stderr,
        )
    if suffix != ".png":
        _film(arguments, twin, file)
        return GOOD
    with Simulation(twin, twin.start(arguments.runner)) as sim:
        sim.run(arguments.at)
        Image.fromarray(sim.render(arguments.size, arguments.camera)).save(file, "PNG")
    return GOOD


def _film(arguments: Namespace, twin: Twin, file: Path) -> None:
    from lunco.record.video import Shot, record_video, steady_view

    end = _end(arguments, twin)
    if end <= arguments.at:
        raise refusal(f"a video from {arguments.at:g} s to {end:g} s is empty", "Give an --until later than --at.")
    if end / twin.stage.dt > MOST_TICKS:
        raise refusal(f"cannot run for {end:g} seconds", "Give an earlier --until.")
    width, height = (side + side % 2 for side in arguments.size)
    if (width, height) != arguments.size:
        print(f"note: H.264 needs even sides, so the video is {width}x{height}", file=sys.stderr)
    shot, camera = Shot(arguments.at, end, arguments.fps or Fraction(30), (width, height)), arguments.camera
    if camera is None and not twin.sinks.scene.first_camera:
        camera = steady_view(_assemble(arguments), arguments.runner, shot)
    record_video(twin, arguments.runner, shot, camera, file)


def verify(arguments: Namespace) -> int:
    from lunco.verify import Levels, Status
    from lunco.verify.folder import PAGE, clear, save_levels

    folder = arguments.output or Path("evidence", default_scene(arguments.stage).stem)
    wild = [text for text in arguments.variant if text.removesuffix("}").endswith("=*")]
    if len(wild) > 1:
        raise refusal("only one --variant can have a *", "Choose a variant in the others.")

    clear(folder)

    def choosing(variants: list[str]) -> Namespace:
        return Namespace(**{**vars(arguments), "variant": variants})

    report: Report | Levels
    if wild:
        others = [text for text in arguments.variant if text not in wild]
        usd, reports = _assemble(choosing(others), probe=False).stage.usd, {}
        for level in every_choice(usd, wild[0]):
            choice = wild[0].replace("=*", f"={level}")
            try:
                reports[level] = _verify(choosing([*others, choice]), folder / level, level)
            except InputError as error:
                raise InputError(Diagnostic("note", NOWHERE, f"with --variant {choice}"), *error.diagnostics) from None
        save_levels(report := Levels(reports), folder, arguments.typed)
    else:
        report = _verify(arguments, folder)
    print(report.as_json() if arguments.json else report.as_text(folder / PAGE))
    return {Status.PASS: GOOD, Status.FAIL: FAILED, Status.UNVERIFIED: UNVERIFIED}[report.status]


def _verify(arguments: Namespace, folder: Path, level: str = "") -> Report:
    from lunco.verify import verify
    from lunco.verify.folder import clear, save_report

    if level:
        clear(folder)
    twin = warned_twin(arguments)
    report = verify(twin, folder, scenario=arguments.scenario, until=arguments.until, runner=arguments.runner)
    if arguments.convergence:
        from lunco.verify.convergence import with_convergence

        report = with_convergence(twin, report, arguments.scenario, arguments.until, arguments.runner)
    for found in twin.stage.diagnostics:
        if found.severity == "error":
            print(found, file=sys.stderr)
    save_report(report, twin, folder, arguments.typed, level)
    return report
