import os
import re
import stat
import struct
import time
import zipfile
from pathlib import Path

import pytest

import lunco
from lunco.fmi import archive
from lunco.fmi.archive import read_xml, unpack
from lunco.native import cache, seal
from tests.processes import python


@pytest.fixture(autouse=True)
def archives(tmp_path, monkeypatch):
    monkeypatch.setenv("LUNCO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "archives"


def pack(*entries, mode=0o644, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("a.fmu", "w") as file:
        for name, data in entries:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            file.writestr(entry, data, method)
    return Path("a.fmu")


def patched(file, offset, layout, value):
    """Changes a field of the first entry in the central directory."""
    data = bytearray(file.read_bytes())
    struct.pack_into(layout, data, data.index(b"PK\1\2") + offset, value)
    file.write_bytes(data)
    return file


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        *(
            (lambda name=name: pack(("fine", ""), (name, "")), "outside its own folder")
            for name in ("../x", "a/../../x", "/x", "..\\x", "\\\\host\\x", "C:/x", "C:x", "a/.. /x")
        ),
        (lambda: pack(("link", ".."), mode=stat.S_IFLNK | 0o777), "symbolic link"),
        (lambda: patched(pack(("x", "")), 8, "<H", 1), "encrypted entry: 'x'"),
        (lambda: pack(("a/b", "1"), ("a/b", "2")), "two entries"),
        (lambda: pack(("a/b", "1"), ("./a\\b", "2")), "two entries"),
        (lambda: pack(("a", "1"), ("a/b", "2")), "cannot be unpacked"),
        (lambda: pack(("a/" * 2000 + "x", "")), "nested too deeply"),
        (lambda: pack(("x", "1"), method=zipfile.ZIP_BZIP2), "not packed by deflate"),
        (lambda: pack(("x", bytes(65 << 20))), "times its size"),
        (lambda: pack(*((str(n), "") for n in range(50_001)), method=0), "has 50001 entries"),
        (lambda: patched(pack(("x", bytes(1 << 20))), 24, "<I", 10), "Bad CRC"),
        (lambda: patched(pack(("x", "short")), 24, "<I", 1000), "not of the size"),
        (lambda: patched(pack(("x", "")), 46, "c", b"y"), "differ"),
        (lambda: Path(), "is not a file"),
    ],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(make, message, archives):
    with pytest.raises(lunco.InputError, match=message):
        unpack(make())
    assert not list(archives.glob("*"))


def test_an_oversized_archive_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "_MAX_BYTES", 1 << 20)
    with pytest.raises(lunco.InputError, match=r"a\.fmu: unpacks to 2 MiB, and the limit is 1"):
        unpack(pack(("x", bytes(2 << 20))))


def test_backslashes_and_exact_repeats_are_accepted_and_programs_stay_executable():
    folder = unpack(pack(("resources\\", ""), ("resources\\tool", "text"), ("resources/tool", "text"), mode=0o4755))
    assert (folder / "resources" / "tool").read_text() == "text"
    assert stat.S_IMODE((folder / "resources" / "tool").stat().st_mode) == 0o755


def test_the_folder_is_plain_although_the_cache_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("LUNCO_CACHE", str(tmp_path / "Zoë's cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = unpack(pack(("x", "1")))
    assert folder.as_uri() == f"file://{folder}" and (folder / "x").read_text() == "1"


def test_an_fmu_that_writes_to_its_folder_keeps_it_and_the_next_gets_a_fresh_one():
    file = pack(("resources/state", "fresh"))
    running = unpack(file)
    (running / "resources" / "state").write_text("dirty")
    script = "import pathlib, lunco.fmi.archive as a; print(a.unpack(pathlib.Path('a.fmu')))"
    other = Path(python("-c", script).stdout.strip())
    assert (running / "resources" / "state").read_text() == "dirty"
    assert (other / "resources" / "state").read_text() == "fresh"
    (other / "resources" / "log").write_text("")  # its process has ended, so this one is replaced
    assert unpack(file) == other and not (other / "resources" / "log").exists()


def test_a_large_archive_is_not_read_again_until_it_changes(monkeypatch):
    file = pack(("x", bytes(5 << 20)), method=zipfile.ZIP_STORED)
    later = time.time() + 10
    monkeypatch.setattr(time, "time", lambda: later)
    folder = unpack(file)
    with monkeypatch.context() as patch:
        patch.setattr(seal, "content", lambda file: pytest.fail(f"read {file}"))
        assert unpack(file) == folder
    assert (unpack(pack(("x", b"1" * (5 << 20)), method=zipfile.ZIP_STORED)) / "x").read_bytes()[:1] == b"1"


def test_the_cache_drops_the_oldest_that_nothing_holds_and_abandoned_builds(archives, monkeypatch):
    monkeypatch.setattr(cache, "_FOREIGN_BYTES", 3500)
    held, old, recent = (unpack(pack(("x", letter * 1000))) for letter in "abc")
    for age, folder in enumerate((held, old, recent)):
        os.utime(folder / ".seal", (age, age))
    for folder in (old, recent):
        seal._held.pop(folder).close()
    (archives / ".building-killed").mkdir()
    os.utime(archives / ".building-killed", (0, 0))
    new = unpack(pack(("x", "d" * 1000)))
    assert set(archives.iterdir()) == {held, recent, new}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "iso-8859-1"])
@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY e "text">]', '[<!ENTITY e SYSTEM "secret">]', 'SYSTEM "secret"', '[<!ENTITY e "&e;&e;">]']
)
def test_xml_with_a_document_type_is_refused(encoding, doctype):
    head = f'<?xml version="1.0" encoding="{encoding}"?>\n<!-- é -->\n'
    Path("m.xml").write_bytes(f'{head}<!DOCTYPE a {doctype}>\n<a b="&e;"/>'.encode(encoding))
    with pytest.raises(lunco.InputError, match=r"m\.xml:3: has a document type"):
        read_xml(Path("m.xml"))
    Path("m.xml").write_bytes(f'{head}<a b="é &amp;"><![CDATA[<!DOCTYPE]]></a>'.encode(encoding))
    assert read_xml(Path("m.xml")).getroot().get("b") == "é &"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<a>\n&e;</a>", "m.xml:2: is not well-formed XML: Entity 'e' not defined"),
        ("", "is not well-formed"),
        ("<a>" * 1000 + "</a>" * 1000, "m.xml:1: is past the limit of 256 nested elements"),
        (f"<a>{' ' * (2 << 20)}</a>", "m.xml: is 2 MiB of XML"),
    ],
    ids=["entity", "empty", "deep", "large"],
)
def test_bad_xml_is_refused(text, message, monkeypatch):
    monkeypatch.setattr(archive, "_MAX_XML_BYTES", 1 << 20)
    Path("m.xml").write_text(text)
    with pytest.raises(lunco.InputError, match=re.escape(message)):
        read_xml(Path("m.xml"))
