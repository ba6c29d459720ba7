"""The shipped stages that run by themselves: their names, their summaries and copies to edit."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from pxr import Sdf

from lunco.errors import Place, refusal
from lunco.stage.assets import SCHEME
from lunco.stage.layers import USD_SUFFIXES
from lunco.stage.twins import is_twin
from lunco.text import SHIPPED

_STAGES = SHIPPED / "stages"
_LISTED = "`lunco examples` lists the shipped stages."
#: How a kind of file names others.
_MENTION = {".usda": re.compile(r"(?<=@)[^@\s]+(?=@)"), ".wgsl": re.compile(r'(?<=#import ")[^"]+')}


def list_examples() -> dict[str, str]:
    """Each one's `doc` on one line, by name. A layer with no time range is only a part of others."""
    found = {}
    for file in sorted(_STAGES.rglob("*.usda"), key=lambda file: (file.parent.parts, file.name)):
        layer = Sdf.Layer.OpenAsAnonymous(str(file), metadataOnly=True)
        if layer.HasEndTimeCode():
            name = file.relative_to(_STAGES).with_suffix("").as_posix()
            found[name] = " ".join(layer.documentation.split())
    return found


def find_example(name: str) -> Path:
    if name not in (names := list_examples()):
        raise refusal("no such example", _nearest(name, names) + _LISTED, Place(subject=name))
    return _STAGES / f"{name}.usda"


def find_stage(given: Path) -> Path:
    """The path that a user means. What is theirs always wins, so that they never run ours in place of their copy."""
    if given.is_file() or is_twin(given):
        return given
    if own := next((file for suffix in USD_SUFFIXES if (file := Path(f"{given}{suffix}")).is_file()), None):
        return own
    name, names = given.as_posix().replace("\\", "/"), list_examples()
    if given.is_dir() and (name not in names or any(x.suffix.lower() in USD_SUFFIXES for x in given.iterdir())):
        return given
    if name in names:
        return _STAGES / f"{name}.usda"
    remedy = f"{_nearest(name, names)}Give the path of a USD file, or an example's name: {_LISTED}"
    raise refusal("no such file", remedy, Place(str(given)))


def _nearest(name: str, names: Iterable[str]) -> str:
    stem, names = Path(name.lower()).stem, list(names)
    stems = difflib.get_close_matches(stem, [Path(each).name for each in names], cutoff=0.7)
    near = [each for close in stems for each in names if Path(each).name == close]
    near += [each for each in names if each.startswith(f"{stem}/")]
    return f"Nearest examples: {', '.join(dict.fromkeys(near))}. " if near else ""


def copy_example(name: str, folder: Path) -> list[Path]:
    """Copy a stage, with all that it needs from `stages`, and give the new files, the stage first.

    The libraries of shaders and models stay where they are. If any file exists already, none is written.
    """
    stage = find_example(name)

    def copy_of(file: Path) -> Path:
        return folder / file.relative_to(stage.parent if file.is_relative_to(stage.parent) else _STAGES)

    def repoint(mention: re.Match[str], file: Path) -> str:
        asset = mention[0]
        target = (SHIPPED / asset.removeprefix(SCHEME) if asset.startswith(SCHEME) else file.parent / asset).resolve()
        if not (target.is_relative_to(_STAGES) and target.is_file()):
            return asset
        if target not in needed:
            needed.append(target)
        return Path(os.path.relpath(copy_of(target), copy_of(file).parent)).as_posix()

    needed, contents = [stage], {}
    for file in needed:
        data = file.read_bytes()
        if pattern := _MENTION.get(file.suffix):
            data = pattern.sub(partial(repoint, file=file), data.decode()).encode()
        contents[copy_of(file)] = data
    for copy in contents:
        blocked = (each for each in copy.parents if os.path.lexists(each) and not each.is_dir())
        if taken := copy if os.path.lexists(copy) else next(blocked, None):
            raise refusal("exists already, so nothing was written", "Name another folder.", Place(str(taken)))
    for copy, data in contents.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("xb") as stream:
            stream.write(data)
    return list(contents)
