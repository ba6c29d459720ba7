"""How large and how deep a user's files may be. `docs/running/files_and_limits.md` lists these for users."""

from __future__ import annotations

import array
import itertools
import re
from dataclasses import dataclass

from lunco.errors import Diagnostic, InputError, Place


class LimitError(InputError):
    """An input is past a limit. Nothing else may go on to read it."""


@dataclass(frozen=True)
class Limit:
    most: int
    #: What is counted, in the plural.
    what: str
    remedy: str

    def error(self, place: Place) -> LimitError:
        return LimitError(Diagnostic("error", place, f"is past the limit of {self.most:,} {self.what}", self.remedy))

    def require(self, count: float, place: Place) -> None:
        if count > self.most:
            raise self.error(place)


SOURCE_SIZE = Limit(16, "MiB for a Modelica, WGSL or TOML file", "Check that it is the right file, or split it.")
TEXT_SIZE = Limit(1024, "MiB for a text file", "Split it. A USD layer can also be saved as .usdc.")
BRACKETS = Limit(256, "nested brackets", "Close those that are open, or nest less deeply.")
TOML_NESTING = Limit(32, "nested brackets, or parts of a key", "Nest less deeply.")
IMPORTS = Limit(64, "nested imports, sublayers or references", "Name the innermost from nearer the top.")
PRIM_DEPTH = Limit(256, "nested prims", "Flatten the hierarchy.")
PRIMS = Limit(2_000_000, "composed prims", "Look for references that multiply. Use a PointInstancer for many copies.")
BODIES = Limit(20_000, "body prims on the CPU", "Let the GPU own them, as a PointInstancer or an emitter.")
PIXELS = Limit(1 << 27, "pixels in an image", "Save it smaller.")
CONDITIONS = Limit(256, "nested conditions", "Close each with #endif.")
WGSL_LINE = Limit(65_536, "characters in a directive, or added to a line by symbols", "Shorten it.")
CHAIN = Limit(2_000, "operators in an expression, or `else`s in a function", "Split it into several.")
STRUCT_NUMBERS = Limit(65_536, "numbers in a struct", "Make it smaller.")
STRUCT_DEPTH = Limit(32, "nested types", "Look for a type that contains itself.")
COLUMNS = Limit(2_000_000, "columns in a recording", "Restore the manifest, or record fewer ports.")
INSTANCES = Limit(100_000, "instances of classes in a model", "Look for components that multiply, or split the model.")

_STEPS = bytes(1 if byte in b"([{" else 255 if byte in b")]}" else 0 for byte in range(256))
_OTHERS = bytes(byte for byte in range(256) if byte not in b"([{}])\n")


def too_deep(code: str, limit: Limit = BRACKETS) -> int | None:
    """The first line on which too many brackets are open."""
    steps = array.array("b", code.encode(errors="replace").translate(_STEPS, _OTHERS))
    if max(itertools.accumulate(steps), default=0) <= limit.most:
        return None
    first = next(index for index, depth in enumerate(itertools.accumulate(steps)) if depth > limit.most)
    return steps[:first].count(0) + 1


def require_shallow(text: str, file: str, skipped: re.Pattern[str], limit: Limit = BRACKETS) -> None:
    """For a parser that recurses at each bracket. `skipped` matches comments and strings, also unfinished ones."""
    if line := too_deep(skipped.sub(lambda found: "\n" * found[0].count("\n"), text), limit):
        raise limit.error(Place(file, line))
