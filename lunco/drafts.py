"""A file that takes its name only once it is whole."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lunco.errors import Place, refusal


@contextmanager
def draft_of(path: Path, suffix: str = ".part") -> Iterator[Path]:
    """An empty file beside `path`. It is removed after the block, unless the block has moved it."""
    if path.is_dir():
        raise refusal("is a folder", "Name a file.", Place(str(path)))
    (draft := path.resolve().with_name(f".lunco-{uuid.uuid4().hex[:12]}{suffix}")).touch()
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, suffix: str = ".part") -> Iterator[Path]:
    """A draft that takes the place of `path`, or of what that links to, unless the block raises."""
    with draft_of(path, suffix) as draft:
        yield draft
        draft.replace(path.resolve())
