"""FMUs that come as C sources."""

import ctypes
import zipfile
from pathlib import Path

import fmpy
import pytest

import lunco
from lunco.fmi.archive import unpack
from lunco.fmi.binary import with_binary
from tests.helpers import MODELS, program

# As the standard asks of sources, it prefixes its functions. The C library also has a `step`.
PREFIXED = """#define FMI{0}_FUNCTION_PREFIX {1}_
#include "fmi{0}Functions.h"
const char *step(void) {{ return WORD; }}
const char *fmi{0}GetVersion(void) {{ return step(); }}
"""


def pack(entries):
    with zipfile.ZipFile("F.fmu", "w") as archive:
        for name, text in {"modelDescription.xml": "<fmiModelDescription/>", **entries}.items():
            archive.writestr(name, text)
    return Path("F.fmu"), unpack(Path("F.fmu"))


def recipe(body, attributes="", configuration=""):
    return {
        "sources/buildDescription.xml": f"""<fmiBuildDescription><BuildConfiguration modelIdentifier="F">
        <SourceFileSet {attributes}>{body}</SourceFileSet>{configuration}</BuildConfiguration></fmiBuildDescription>"""
    }


def version_of(folder, name, version):
    function = getattr(ctypes.CDLL(str(next(folder.glob(f"binaries/*/{name}.*")))), f"fmi{version}GetVersion")
    function.restype = ctypes.c_char_p
    return function().decode()


def test_an_fmu_that_lunco_built_runs_without_its_binaries_and_check_compiles_nothing(stage, cli, monkeypatch):
    path = stage(program("S", "Bare.fmu", "double inputs:u = 3"), {"Own.mo": MODELS["Sum.mo"]})
    assert cli("fmu", "build", "Own.mo", "-o", "Full.fmu").status == 0
    with zipfile.ZipFile("Full.fmu") as full, zipfile.ZipFile("Bare.fmu", "w") as bare:
        for name in (name for name in full.namelist() if not name.startswith("binaries")):
            bare.writestr(name, full.read(name))
    with monkeypatch.context() as patch:
        patch.setenv("CC", "no-such-compiler")
        assert cli("check", path, "--strict").status == 0
    with lunco.open(path) as sim:
        sim.run(2)
        assert sim.read("/S.outputs:y") == pytest.approx(6)


def test_fmi_2_sources_are_compiled_for_each_interface_without_their_prefix():
    listed = '<{0} modelIdentifier="{0}"><SourceFiles><File name="src\\{0}.c"/></SourceFiles></{0}>'
    names = ["CoSimulation", "ModelExchange"]
    entries = {f"sources/src/{name}.c": f'#define WORD "{name}"\n{PREFIXED.format(2, name)}' for name in names}
    entries["modelDescription.xml"] = f"<fmiModelDescription>{''.join(map(listed.format, names))}</fmiModelDescription>"
    folder = with_binary(*pack(entries | {"resources/table": "1 2"}), 2, names)[0]()
    assert [version_of(folder, name, 2) for name in names] == names
    assert (folder / "resources" / "table").read_text() == "1 2"


def test_definitions_and_include_folders_are_used_and_compiler_options_are_not():
    body = """<SourceFile name="f.c"/><PreprocessorDefinition name="TEXT" value='"a b; $(c) -o d"'/>
        <PreprocessorDefinition name="BROKEN" optional="true"/><IncludeDirectory name="inner"/>"""
    header = "#ifdef BROKEN\n#error\n#endif\n#define WORD TEXT\n"
    entries = {"sources/f.c": '#include "word.h"\n' + PREFIXED.format(3, "F"), "sources/inner/word.h": header}
    compiled, (warning,) = with_binary(*pack(entries | recipe(body, 'compilerOptions="-DBROKEN"')), 3, ["F"])
    assert version_of(compiled(), "F", 3) == "a b; $(c) -o d"
    assert "without its compilerOptions: -DBROKEN" in warning.message


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        (recipe('<SourceFile name="../../f.c"/>'), "buildDescription.xml:2: '../../f.c' is outside the folder"),
        (recipe('<IncludeDirectory name="/usr"/>'), "'/usr' is outside the folder"),
        (recipe('<SourceFile name="g.c"/>'), "'g.c' is missing"),
        (recipe('<SourceFile name="f.cpp"/>') | {"sources/f.cpp": ""}, "f.cpp is not C"),
        (recipe('<PreprocessorDefinition name="A -o x"/>'), "not a valid preprocessor definition"),
        (recipe("", configuration='<Library name="hdf5"/>'), "the library hdf5"),
        (recipe('<SourceFile name="f.c"/>') | {"sources/f.c": "\nint x = ;"}, "do not compile:\nsources/f.c:2"),
        (
            recipe('<SourceFile name="f.c"/>') | {"sources/f.c": "int absent(void); int f(void) { return absent(); }"},
            "absent",
        ),
        (
            {"binaries/x86-windows/F.dll": "", "binaries/ppc64-linux/F.so": ""},
            f"no binary for {fmpy.platform_tuple}; it has ppc64-linux, x86-windows, and no sources",
        ),
        ({"sources/f.c": ""}, "it has none, and no list of sources"),
    ],
)
def test_what_cannot_be_compiled_is_refused(entries, said):
    with pytest.raises(lunco.InputError) as caught:
        with_binary(*pack(entries), 3, ["F"])[0]()
    assert said in str(caught.value)
