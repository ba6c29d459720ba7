"""One twin gives one result, however its files were saved."""

import re
from pathlib import Path

import pytest

import lunco
from lunco.errors import Diagnostics
from lunco.ssp.read import read_structure
from lunco.sweep.spec import read_sweep
from tests.helpers import front_camera, material, prim, program, shaded, usda, wire
from tests.ssp import systems as s

_NOTE = "café at 20 °C – ½"
_PART = program("Part", "../modèles/Twice.mo", "double inputs:k = 3.5")
_ROOT = prim("Scope", "Ref", wire("u", "/Clock.outputs:y"), meta="references = @./pièces à part/part.usda@</Part>")
_SCENE = material("Look", "./looks/look.wgsl") + shaded("Box", wire("level", "/Clock.outputs:y")) + front_camera()
_SYSTEM = s.system("Top", s.component("Inner", "pièces à part/inner.ssd", inputs="", outputs=""))
_SSD = '<?xml version="1.0" encoding="UTF-8"?>\n<!-- {} -->\n{}'
FILES = {
    "root.usda": usda(f"# {_NOTE}\n{_ROOT}{_SCENE}", subLayers="[@./pièces à part/sub.usda@]"),
    "pièces à part/sub.usda": usda(f"# {_NOTE}\n" + program("Clock", "../modèles/Clock.mo")),
    "pièces à part/part.usda": usda(f"# {_NOTE}\n{_PART}"),
    "modèles/Clock.mo": f"// {_NOTE}\nmodel Clock output Real y = time;\nend Clock;\n",
    "modèles/Twice.mo": f'model Twice "{_NOTE}"\nextends Base;\nend Twice;\n',
    "modèles/Base.mo": f"// {_NOTE}\nmodel Base parameter Real k = 1; input Real u;\noutput Real y = 2*k*u; end Base;",
    "looks/look.wgsl": f"""// {_NOTE}\n#import "../modèles/ramp.wgsl"\n#import my::tint\n#define BRIGHT 1
        //!@default gain 0.5\nstruct Material {{ level: f32, gain: f32 }}\n#if BRIGHT == 1
        @fragment fn fragment() -> @location(0) vec4f {{ return TINT * ramp(material.gain); }}\n#endif\n""",
    "looks/tint.wgsl": "#define_import_path my::tint\nconst TINT = vec4(1.0);\n",
    "modèles/ramp.wgsl": f"// {_NOTE}\nfn ramp(x: f32) -> f32 {{ return x; }}\n",
    "sweep.toml": f"# {_NOTE}\nstage = './root.usda'\n[vary.k]\naddress = '/Ref.inputs:k'\ngrid = [1, 2, 3]\n",
    **{
        name: _SSD.format(_NOTE, s.as_file(s.xml("ssd:SystemStructureDescription", system, version="2.0")))
        for name, system in (("top.ssd", _SYSTEM), ("pièces à part/inner.ssd", s.system("In", description=_NOTE)))
    },
}


def _same(text):
    return text


def _upper(text):
    return re.sub(r"\.(usda|mo|wgsl|ssd|toml)\b", lambda found: found[0].upper(), text)


def _backslashes(text):
    return re.sub(r"(?<=[@\"'])[^@\"'\n]*\.(usda|mo|wgsl|ssd)\b", lambda found: found[0].replace("/", "\\"), text)


@pytest.mark.parametrize(
    ("encoding", "newline", "spelled"),
    [
        ("utf-8", "\n", _same),
        ("utf-8-sig", "\r\n", _same),
        ("utf-16", "\r\n", _backslashes),
        ("cp1252", "\r", _same),
        ("utf-8", "\r\n", _backslashes),
        ("utf-8", "\n", _upper),
    ],
)
def test_the_result_is_the_same(encoding, newline, spelled):
    folder = Path("Mes jumeaux (copie 2) é")
    for name, text in FILES.items():
        (file := folder / (_upper(name) if spelled is _upper else name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(spelled(text), encoding, newline=newline)
    sweep = read_sweep(folder / spelled("sweep.toml"))
    assert sweep.count == 3
    with lunco.open(sweep.stage) as sim:
        sim.run(1.0)
        assert sim.read("/Ref.outputs:y") == pytest.approx(2 * 3.5)
        assert (sim.read("/Box.inputs:level"), sim.read("/Box.inputs:gain")) == pytest.approx((1.0, 0.5))
        assert list(sim.diagnostics) == []
    (inner,) = read_structure(folder / spelled("top.ssd"), Diagnostics()).root.children
    assert inner.description == _NOTE
