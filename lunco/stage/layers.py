"""Opens layers so that `lunco://` and `twin://` arcs compose, without changing any file or any layer of the caller's.

USD has no resolver interface in Python. So a layer that names such a layer, and every layer above it,
is copied in memory with its arcs rewritten. All other layers are used as they are.
"""

from __future__ import annotations

import codecs
import re
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Sequence
from pathlib import Path

from pxr import Ar, Sdf, Tf, Usd, UsdUtils

from lunco import limits
from lunco.errors import Diagnostic, InputError, Place, refusal
from lunco.stage.assets import SCHEMES, Assets
from lunco.stage.bounds import require_parsable
from lunco.stage.braces import with_line_breaks
from lunco.stage.foreign import MESHES
from lunco.text import line_at, note_file, read_text

USD_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
_MESH_SUFFIXES = (".glb", ".gltf", ".obj", ".stl")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Layers:
    """The layers of one stage, and the file behind each."""

    def __init__(self, assets: Assets, *, reload: bool) -> None:
        self._assets = assets
        self._reload = reload
        self._files: dict[str, str] = {}  # identifier of a layer made here -> the file that it stands for
        self._opened: dict[str, Sdf.Layer] = {}  # by file
        self._arcs: dict[str, dict[str, str]] = {}  # file -> authored arc -> file
        self._usable: dict[str, Sdf.Layer] = {}
        self._broken: dict[str, InputError] = {}
        self._unpacked: dict[str, Path] = {}
        self._moved: set[str] = set()  # identifiers of the layers with an arc that a pack leads elsewhere
        self._meshes: dict[str, set[str]] = {}  # file -> its arcs to meshes that USD cannot read
        #: What is wrong with each file that has been read all the same.
        self.warnings: dict[str, list[Diagnostic]] = {}

    def file(self, layer: Sdf.Layer) -> str:
        """The file that a layer of the composed stage came from."""
        return self._files.get(layer.identifier) or str(layer.identifier)

    def folder(self, layer: Sdf.Layer) -> Path:
        """The folder that the layer's relative paths start from."""
        file = self.file(layer)
        return Path.cwd() if Sdf.Layer.IsAnonymousLayerIdentifier(file) else Path(file).parent

    def root_file(self, usd: Usd.Stage) -> Path | None:
        """The file of a stage's root layer, unless that is in memory only."""
        file = self.file(usd.GetRootLayer())
        return None if Sdf.Layer.IsAnonymousLayerIdentifier(file) else Path(file).resolve()

    def failure(self, text: str) -> InputError | None:
        """Why a layer did not open, if `text`, a composition error, names one that exists but is broken."""
        return next((error for file, error in self._broken.items() if Path(file).name in text), None)

    def unpack(self, packaged: str) -> Path:
        """A file inside a `.usdz` as a real file among its siblings, for as long as this stage lives."""
        package, inner = Ar.SplitPackageRelativePathOuter(packaged)
        if package not in self._unpacked:
            self._unpacked[package] = folder = Path(tempfile.mkdtemp(prefix="lunco-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            with zipfile.ZipFile(package) as archive:
                archive.extractall(folder)
        return self._unpacked[package] / str(inner)

    def origin(self, file: Path) -> tuple[Path, str] | None:
        """If this is a temporary copy of what a `.usdz` holds: that file, and the name inside it."""
        for package, folder in self._unpacked.items():
            for each in filter(file.is_relative_to, (folder, folder.resolve())):
                return Path(package), file.relative_to(each).as_posix()
        return None

    def opened(self) -> dict[str, Sdf.Layer]:
        """Every layer as it is authored, by its file. Those of variants that are not selected are among them."""
        return dict(self._opened)

    def unsaved(self) -> list[Sdf.Layer]:
        """The caller's layers whose content is in no file."""
        made_here = self._files
        return [
            x
            for x in self._opened.values()
            if (x.anonymous or x.dirty) and x.identifier not in made_here and not x.empty
        ]

    def open(self, source: Path | Sdf.Layer) -> Sdf.Layer:
        """A layer with the content of `source` whose arcs USD can follow."""
        if isinstance(source, Path):
            file = str(source.resolve())
            if (shown := file.encode(errors="replace").decode()) != file:
                remedy = "Rename the folder, or choose a UTF-8 locale."
                raise refusal("its path is not UTF-8, which USD needs", remedy, Place(shown))
            if not source.is_file():
                raise refusal("no such file", "Give the path of a USD file.", Place(str(source)))
            self._scan(file, self._read(file))
        else:
            file = source.identifier
            if source.realPath:
                note_file(Path(source.realPath))
            self._scan(file, source)
        self._rewrite()
        return self._usable[file]

    def _read(self, file: str) -> Sdf.Layer:
        if not (Sdf.Layer.IsAnonymousLayerIdentifier(file) or Sdf.FileFormat.FindByExtension(file)):
            raise refusal("not a USD file", f"Give a file ending in {', '.join(USD_SUFFIXES)}.", Place(file))
        require_parsable(Path(file))
        try:
            if self._needs_decoding(note_file(Path(file))):
                return self._from_text(file, read_text(Path(file)))
            layer = Sdf.Layer.Find(file)
            if layer and self._reload and not layer.dirty:
                layer.Reload()
            layer = layer or Sdf.Layer.FindOrOpen(file)
        except Tf.ErrorException as error:
            return self._read_loosely(file, _parse_error(file, error))
        if not layer:
            raise refusal("cannot be opened as USD", "Check the file and its permissions.", Place(file))
        return layer

    def _from_text(self, file: str, text: str) -> Sdf.Layer:
        layer = Sdf.Layer.CreateAnonymous(Path(file).stem + ".usda")
        layer.ImportFromString(text)
        self._files[layer.identifier] = file
        return layer

    def _read_loosely(self, file: str, refused: InputError) -> Sdf.Layer:
        """A text that USD has `refused`, if line breaks are all that it lacks."""
        place = refused.diagnostics[0].place
        if not place.line or not Path(file).is_file() or not (text := read_text(Path(file))).startswith("#usda"):
            raise refused from None
        text, origins = with_line_breaks(text)
        try:
            layer = self._from_text(file, text)
        except Tf.ErrorException as error:
            raise _parse_error(file, error, origins) from None
        message = "loose braces: other USD tools refuse this file, from this line on"
        remedy = "Start a new line after each {, before each }, and for each entry of a dictionary."
        self.warnings[file] = [Diagnostic("warning", place, message, remedy)]
        return layer

    @staticmethod
    def _needs_decoding(path: Path) -> bool:
        """Whether this is text that stock USD refuses: not plain UTF-8, or with bare carriage returns."""
        if path.suffix.lower() not in (".usda", ".usd") or not path.is_file():
            return False
        with path.open("rb") as stream:
            head = stream.read(8)
        if not head.startswith(b"#usda"):
            return head.startswith(_MARKS)
        data = path.read_bytes()
        return data.count(b"\r") != data.count(b"\r\n") or data.decode(errors="replace").encode() != data

    def _scan(self, file: str, layer: Sdf.Layer, depth: int = 0) -> None:
        """Open every layer that `layer` names. One that fails matters only if composition needs it."""
        if file in self._opened:
            return
        limits.IMPORTS.require(depth, Place(file))
        self._opened[file], self._arcs[file] = layer, {}
        for arc in filter(None, layer.GetCompositionAssetDependencies()):
            if arc.lower().endswith(_MESH_SUFFIXES) and not Sdf.FileFormat.FindByExtension(arc):
                self._leave_out(file, arc)
            elif target := self._target(layer, arc):
                self._arcs[file][arc] = target
                try:
                    if target not in self._opened:
                        self._scan(target, self._read(target), depth + 1)
                except limits.LimitError:  # or USD would open it by itself
                    raise
                except InputError as error:
                    self._broken[target] = error

    def _leave_out(self, file: str, arc: str) -> None:
        self._meshes.setdefault(file, set()).add(arc)
        text = read_text(Path(file)) if file.lower().endswith(".usda") and Path(file).is_file() else ""
        place = Place(file, line_at(text, text.index(f"@{arc}@")) if f"@{arc}@" in text else None)
        message = f"@{arc}@ is not read, so it is neither drawn nor collided with"
        warning = Diagnostic("warning", place, message, "Convert it to USD.", (MESHES, Path(arc).name))
        self.warnings.setdefault(file, []).append(warning)

    def _target(self, layer: Sdf.Layer, arc: str) -> str | None:
        if Sdf.Layer.IsAnonymousLayerIdentifier(arc):
            return arc
        if arc.startswith(SCHEMES) or "\\" in arc or layer.identifier in self._files:
            found = self._assets.find(arc, self.folder(layer))
            return str(found) if found else None
        outer, inner = Ar.SplitPackageRelativePathOuter(arc)
        usual = str(Ar.GetResolver().Resolve(layer.ComputeAbsolutePath(arc)))
        if Ar.IsPackageRelativePath(usual) and not inner:  # a sibling in a `.usdz`
            return usual
        there = Path(Ar.SplitPackageRelativePathOuter(usual)[0]) if usual else None
        if (found := self._assets.settle(outer, self.folder(layer), there)) == there:
            note_file(there or self.folder(layer) / outer)
            return usual or None
        self._moved.add(layer.identifier)
        return str(Ar.JoinPackageRelativePath(str(found), inner)) if found else None

    def _rewrite(self) -> None:
        fresh = [file for file in self._opened if file not in self._usable]
        copied = {
            file
            for file, layer in self._opened.items()
            if layer.identifier in self._files
            or layer.identifier in self._moved
            or file in self._meshes
            or any(arc.startswith(SCHEMES) or "\\" in arc for arc in self._arcs[file])
        }
        while above := {f for f in self._opened if f not in copied and copied & set(self._arcs[f].values())}:
            copied |= above
        for file in fresh:
            self._usable[file] = self._opened[file]
            if file in copied:
                self._usable[file] = copy = Sdf.Layer.CreateAnonymous(Path(file).stem + ".usda")
                copy.TransferContent(self._opened[file])
                self._files[copy.identifier] = file
        for file in copied.intersection(fresh):
            UsdUtils.ModifyAssetPaths(self._usable[file], lambda asset, f=file: self._repoint(f, asset))

    def _repoint(self, file: str, asset: str) -> str:
        """An asset path as the in-memory copy of `file` must spell it. An empty one removes the arc."""
        if asset in self._meshes.get(file, ()):
            return ""
        if target := self._arcs[file].get(asset):
            return str(self._usable[target].identifier) if target in self._usable else target
        if asset.lower().endswith(USD_SUFFIXES) and "://" not in asset:
            return str(self.folder(self._usable[file]) / asset)
        return asset


def _parse_error(file: str, error: Tf.ErrorException, origins: Sequence[int] = ()) -> InputError:
    """`origins` has the line in the file of each line that was parsed, if they differ."""
    said = next((item.commentary for item in error.args if hasattr(item, "commentary")), str(error)).strip()
    if found := re.search(r":(\d+):\d+: (.*)", said, re.DOTALL):
        line = origins[min(int(found[1]), len(origins)) - 1] if origins else int(found[1])
        problem = re.sub(r"parse error matching pxr.*? at '", "cannot read '", found[2], count=1)  # a C++ type
        return refusal(f"USD syntax error: {problem}", "Correct the text there.", Place(file, line))
    remedy = "Give a USD file. A .usda file starts with the line `#usda 1.0`."
    return refusal(f"cannot be opened as USD: {said}", remedy, Place(file))
