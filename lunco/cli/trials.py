"""What `lunco doctor` tries. Each trial imports and uses one thing, and says what it found or raises."""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lunco.cli.main import FAILED, GOOD, UNVERIFIED
from lunco.errors import InputError, refusal

#: The file in a trial's scratch folder that receives its `Finding`.
ANSWER = "finding.json"
_SQUARE = """@group(0) @binding(0) var<storage, read_write> x: u32;
@compute @workgroup_size(1) fn main() { x = x * x; }"""


class Finding(NamedTuple):
    works: bool
    text: str
    remedy: str = ""


class Trial(NamedTuple):
    #: It is given an empty folder.
    run: Callable[[Path], str]
    #: The exit status if it fails.
    status: int
    purpose: str
    #: For a failure that brings none of its own.
    remedy: str


def _versions(*distributions: str) -> str:
    from importlib.metadata import version

    return ", ".join(f"{name} {version(name)}" for name in distributions)


def _packages(_: Path) -> str:
    from lunco.stage.examples import find_example

    for module in ("lunco.simulation", "mujoco"):
        importlib.import_module(module)
    find_example("lander")
    return _versions("usd-core", "mujoco-core", "numpy", "fmpy")


def _cache(_: Path) -> str:
    from lunco.native.cache import cache_folder

    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as stream:
            stream.write(bytes(4096))
    except OSError as error:
        raise refusal(f"{folder} is not writable: {error.strerror}") from None
    size = 0
    for file in folder.rglob("*"):
        with suppress(OSError):  # another run may be sweeping it
            size += file.lstat().st_size
    return f"{folder} is writable, and holds {size / 1e6:.0f} MB"


def _c(scratch: Path) -> str:
    from lunco.native.compiler import PLATFORM, compile_library, compiler_for, library_suffix

    source, library = scratch / "square.c", scratch / f"square{library_suffix()}"
    source.write_text('#include <math.h>\n__attribute__((visibility("default"))) int f(int x) { return pow(x, 2); }\n')
    compile_library([source], library)
    if (answer := ctypes.CDLL(str(library)).f(12)) != 144:
        raise refusal(f"its code says that 12 squared is {answer}")
    return f"{compiler_for(PLATFORM)[0]} built a library, which ran"


def _build_model(compiler: str, scratch: Path) -> None:
    from lunco.modelica import Source, translate_with

    os.environ["LUNCO_CACHE"] = str(scratch / "cache")  # an earlier build would prove nothing
    file = scratch / "Decay.mo"
    file.write_text("model Decay output Real x(start = 1, fixed = true); equation der(x) = -x; end Decay;")
    translate_with(compiler, Source(file)).compile()


def _modelica(scratch: Path) -> str:
    _build_model("lunco", scratch)
    return "lunco's own compiler built an FMU"


def _openmodelica(scratch: Path) -> str:
    from lunco.modelica.omc import HOW_TO_GET, find_omc

    if not (program := find_omc()):
        raise refusal("omc is not found", HOW_TO_GET)
    _build_model("openmodelica", scratch)
    return f"{program} built an FMU"


def _adapter(_: Path) -> str:
    from lunco.gpu import get_device, is_software

    device = get_device()
    buffer = device.create_buffer_with_data(data=(12).to_bytes(4, "little"), usage="STORAGE|COPY_SRC")
    pipeline = device.create_compute_pipeline(
        layout="auto", compute={"module": device.create_shader_module(code=_SQUARE)}
    )
    entries = [{"binding": 0, "resource": {"buffer": buffer}}]
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    work.dispatch_workgroups(1)
    work.end()
    device.queue.submit([encoder.finish()])
    if (answer := int.from_bytes(device.queue.read_buffer(buffer), "little")) != 144:
        raise refusal(f"its shader says that 12 squared is {answer}")
    slow = "\nIt is software, and so slow. If this machine has a GPU, install its Vulkan driver." * is_software()
    return "{device}, on {backend_type}, ran a shader".format_map(device.adapter.info) + slow


def _display(_: Path) -> str:
    from lunco.viewer.window import require_display

    try:
        require_display()
    except InputError as error:
        raise refusal(error.diagnostics[0].message) from None
    return "there is one for the viewer's window"


def _package(module: str, distribution: str, purpose: str) -> Trial:
    def run(_: Path) -> str:
        importlib.import_module(module)
        return _versions(distribution)

    return Trial(run, GOOD, purpose, f"Run `pip install --upgrade {distribution}`.")


_COMPILER = "Install a C compiler with `pip install ziglang`, or name yours in the CC environment variable."
_DRIVER = "Install or update your GPU's Vulkan driver, or lavapipe: mesa-vulkan-drivers on Debian, Ubuntu and Fedora."
TRIALS = {
    "packages": Trial(_packages, FAILED, "everything", "Install lunco again, in a new virtual environment."),
    "cache": Trial(_cache, FAILED, "all that is compiled", "Set LUNCO_CACHE to a folder that you can write to."),
    "C compiler": Trial(_c, FAILED, "models and rigid bodies", _COMPILER),
    "Modelica": Trial(_modelica, FAILED, "models", "See that the C compiler works, or install lunco again."),
    "GPU adapter": Trial(_adapter, UNVERIFIED, "pictures, and what is simulated on the GPU", _DRIVER),
    "display": Trial(_display, GOOD, "the viewer's window", "Use `lunco view --web`, which needs only a browser."),
    "OpenModelica": Trial(
        _openmodelica, GOOD, "models that lunco's own compiler refuses", "Install OpenModelica again."
    ),
    "video": _package("av", "av", ".mp4 files"),
    "Parquet": _package("pyarrow.parquet", "pyarrow", ".parquet recordings"),
    "cluster": _package("distributed", "distributed", "`lunco sweep --scheduler`"),
}


def _attempt(trial: Trial, scratch: Path) -> Finding:
    try:
        return Finding(True, trial.run(scratch))
    except InputError as error:
        return Finding(False, error.diagnostics[0].message.strip(), error.diagnostics[0].remedy)
    except Exception as error:  # a broken package may raise anything
        return Finding(False, f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    Path(sys.argv[2], ANSWER).write_text(json.dumps(_attempt(TRIALS[sys.argv[1]], Path(sys.argv[2]))))
