import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

import lunco
from lunco import limits
from lunco.image_files import read_texels
from lunco.render.panoramas import read_panorama
from tests.files import mutants
from tests.helpers import RED, ROOT, body, material, shaded, warnings_of


def chain(count, text):
    return "".join(text.replace("@0", str(n)).replace("@1", str(n + 1)) for n in range(count))


def layers(text):
    return {f"l{n}.usda": "#usda 1.0\n" + text % f"l{n + 1}.usda" for n in range(70)}


_TWICE = 'def "A@0" {\ndef "a" (references = </A@1>) {\n}\ndef "b" (inherits = </A@1>) {\n}\n}\n'
_USE = 'def "A" (references = @l0.usda@</A>) {\n}\n'


@pytest.mark.parametrize(
    ("text", "files", "said"),
    [
        (_USE, {"l0.usda": "#usda 1.0\n" + 'def "A" {\n' * 50_000}, "l0.usda:258: is past the limit of 256 nested br"),
        (_USE, layers('def "A" (references = @%s@</A>) {\n}\n'), "l64.usda: is past the limit of 64 nested imports"),
        (_USE, layers("(subLayers = [@%s@])\n"), "l64.usda: is past the limit of 64 nested imports"),
        (chain(70, 'def "A@0" (references = </A@1>) {\n}\n'), {}, "stage.usda:16: /A5: is past the limit of 64 nested"),
        (chain(40, _TWICE), {}, "2,000,000 composed prims"),
        (chain(60, 'def "A@0" {\n' + 'def "a" {\n' * 5 + 'def "b" (references = </A@1>) {\n' + "}\n" * 7), {}, "prims"),
        (
            _USE,
            {"l0.usda": '#usda 1.0\ndef "A" (references = @stage.usda@</A>) {\n}\n'},
            "l0.usda@</A> which references",
        ),
    ],
    ids=["brackets", "references", "sublayers", "inner references", "doubling", "prims", "cycle"],
)
def test_stages(refused, text, files, said):
    assert said in refused(text, files)


def test_brackets_in_strings_and_comments_do_not_count(simulate):
    many = "({[" * 300
    simulate(f'# {many}\ndef "A" (doc = """\n{many}""") {{\nstring a = "\\"{many}"\nasset b = @{many}@\n}}').step()


_STRUCTS = "struct Material { a: S0 }\n" + chain(28, "struct S@0 { a: S@1, b: S@1 }\n") + "struct S28 { a: f32 }"
_DEEP = "model M C0 c; end M;\n" + chain(120, "model C@0 C@1 c; end C@0;")
_PAST = {
    "conditions": ("wgsl", "#ifndef A\n" * 300, "s.wgsl:257: is past the limit of 256 nested conditions"),
    "braces": ("wgsl", "fn f() " + "{\n" * 300, "s.wgsl:257: is past the limit of 256 nested brackets"),
    "sum": ("wgsl", "\nconst a = 1" + " + 1" * 3000, "s.wgsl:2: is past the limit of 2,000 operators"),
    "else": ("wgsl", "fn f() { if a {}" + "\nelse if a {}" * 3000, "s.wgsl:2002: is past the limit of 2,000 operators"),
    "symbols": ("wgsl", "#define A0 xx\n" + chain(60, "#define A@1 #{A@0}#{A@0}\n"), "s.wgsl:17: .* 65,536 characters"),
    "structs": ("wgsl", _STRUCTS, "65,536 numbers"),
    "struct cycle": ("wgsl", "struct Material { a: A }\nstruct A { a: A }", "s.wgsl:2: the type A contains itself"),
    "size": ("wgsl", "struct Material {\n@size(8) a: vec4f }", "s.wgsl:2: @size is less than the 16 bytes"),
    "member twice": ("wgsl", "struct Material { a: f32,\na: f32 }", "s.wgsl:2: this struct has two members named a"),
    "parentheses": ("modelica", "model M\nReal x = " + "(" * 300, "M.mo:2: is past the limit of 256 nested brackets"),
    "classes": ("modelica", "model M " * 5000, "M.mo:1: classes, .* nested too deeply"),
    "comment": ("modelica", "model M\n" + "/* " * 50_000, "M.mo:2: .* this comment never ends"),
    "components": ("modelica", _DEEP, "M contains classes that are nested over 100 deep"),
    "extends": ("modelica", "model M extends B; end M; model B extends M; end B;", "itself: M → B → M"),
    "contains": ("modelica", "model M B b; end M; model B M m; end B;", "itself: B → M → B"),
    "values": ("modelica", "model M constant Real a = b, b = a; Real x = a; end M;", "circular: a → b → a"),
    "arrays": ("sweep", "\na = " + "[" * 5000, "s.toml:2: is past the limit of 32"),
    "key": ("sweep", "\na" + '.a."b"' * 20 + " = 1", "s.toml:2: is past the limit of 32"),
    "elements": ("ssd", "<a>" * 300, "s.ssd:1: is past the limit of 256 nested elements"),
    "source": ("ssd", mutants.SSD.replace("#a", "a" * 5000), r"s.ssd:\d+: Component B: cannot find its source"),
    "json": ("manifest", "[" * 100_000, "r.csv.json: is not the manifest"),
    "columns": ("manifest", mutants.MANIFEST.replace('"width": 2', '"width": 3000000000'), "r.csv.json: .* columns"),
}


@pytest.mark.parametrize("case", _PAST)
def test_parsers(case):
    target, text, said = _PAST[case]
    with pytest.raises(lunco.InputError, match=said):
        mutants.TARGETS[target][1](text)


def test_wgsl_imports(refused, simulate):
    scene = material("Look", "l0.wgsl") + shaded("Box")
    files = {f"l{n}.wgsl": f'#import "l{n + 1}.wgsl"' for n in range(70)}
    assert "l64.wgsl:1: is past the limit of 64 nested imports" in refused(scene, files)
    cycle = {"l0.wgsl": f'#import "l1.wgsl"\n{RED}', "l1.wgsl": '\n#import "l0.wgsl"'}
    assert "l1.wgsl:2: these imports form a cycle: l0.wgsl → l1.wgsl → l0.wgsl" in warnings_of(simulate(scene, cycle))


@pytest.mark.parametrize(("name", "limit"), [("l0.wgsl", limits.SOURCE_SIZE), ("l0.usda", limits.TEXT_SIZE)])
def test_a_large_file_is_refused_unread(refused, name, limit):
    Path(name).write_text("#usda 1.0\n")
    os.truncate(name, limit.most * 2**20 + 1)
    scene = _USE if name.endswith("usda") else material("Look", name) + shaded("Box")
    assert f"{name}: is past the limit of {limit.most:,} MiB" in refused(scene)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_folder_whose_name_is_not_utf8():
    (folder := Path(os.fsdecode(b"caf\xe9"))).mkdir()
    (folder / "a.usda").write_text("#usda 1.0\n")
    with pytest.raises(lunco.InputError, match="its path is not UTF-8"):
        lunco.open(folder / "a.usda")


def test_counts(refused, monkeypatch):
    for name in ("BODIES", "PIXELS", "INSTANCES"):
        monkeypatch.setattr(limits, name, replace(getattr(limits, name), most=20))
    assert "/B9: is past the limit of 20 body prims" in refused(chain(21, body("Sphere", "B@0")))
    with pytest.raises(lunco.InputError, match="20 instances"):
        mutants.model("model M B b[30]; end M; model B Real x = 1; end B;")
    Image.new("RGB", (7, 3)).save("a.png")
    for read in (read_texels, read_panorama):
        with pytest.raises(lunco.InputError, match=r"a\.png: is past the limit of 20 pixels"):
            read(Path("a.png"))


def test_the_manual_states_each_limit():
    page = (ROOT / "docs/running/files_and_limits.md").read_text(encoding="utf-8")
    stated = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert stated and [each for each in stated if f"| {each.most:,} " not in page] == []
