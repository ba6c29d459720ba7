"""The host is compiled on the user's machine, whichever that is."""

from pathlib import Path

import pytest

from lunco.fmi import mailbox
from lunco.graph import INCLUDE
from lunco.native import compile_library, library_suffix


@pytest.mark.parametrize(("target", "magic"), [("x86_64-windows", b"MZ"), ("aarch64-darwin", b"\xcf\xfa\xed\xfe")])
def test_the_host_compiles_for_other_platforms(tmp_path, target, magic):
    folder, built = Path(mailbox.__file__).with_name("host"), tmp_path / f"host{library_suffix(target)}"
    compile_library(sorted(folder.glob("*.c")), built, (INCLUDE, mailbox.fmpy_folder() / "c-code"), target)
    assert built.read_bytes().startswith(magic) and b"host_size" in built.read_bytes()
