"""Seeded mutations of small good inputs, and what must hold of whatever each parser makes of them."""

import itertools
import math
import random
import re
from pathlib import Path

from lunco.errors import Diagnostics, InputError
from lunco.graph.units import parse_unit
from lunco.modelica import Source
from lunco.modelica.front.library import Library
from lunco.modelica.passes import compile_to_text
from lunco.shader.load import load_shader
from lunco.ssp.read import read_structure
from lunco.sweep.spec import read_sweep
from lunco.tables import reading
from lunco.tables.description import Description, Outcome
from lunco.tables.measured import Measured
from lunco.tables.rows import Series, columns
from tests.ssp import systems as s

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_ODD = [
    *"()[]{}<>\"'\\/*#@,;:.=-+ \n\t\0é²٣",
    "/*",
    "//",
    "::",
    "0",
    "-1",
    "1e999",
    "1e-320",
    "nan",
    "9" * 30,
    "9" * 5000,
]


def mutate(text, seed, repeats):
    """One to three changes. A run of tokens that is repeated, up to `repeats` times, finds what is slow or recurses."""
    choose, tokens = random.Random(seed), _TOKEN.findall(text)
    words = [token for token in tokens if token[0].isalnum()]
    for _ in range(choose.choice((1, 1, 2, 3))):
        start = choose.randrange(len(tokens))
        end = start + choose.choice((1, 1, 1, 2, 3, 5, 12))
        match choose.randrange(8):
            case 0:
                tokens[start:end] = [""]
            case 1:
                tokens.insert(start, choose.choice(_ODD))
            case 2:
                tokens.insert(choose.randrange(len(tokens)), "".join(tokens[start:end]))
            case 3:
                tokens[start:end] = [
                    (run := "".join(tokens[start:end])) * choose.choice((2, repeats // (1 + len(run) // 50)))
                ]
            case 4:
                tokens[start:] = [""]
            case kind:
                start = next((index for index in range(start, len(tokens)) if tokens[index][:1].isalnum()), start)
                tokens[start] = choose.choice(_ODD if kind == 5 else words)
    return "".join(tokens)


def _written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


WGSL = """#import "lib.wgsl"::{shade as paint, Tint}
#import my::tools as t
#define COUNT 3
#define TWICE #{COUNT}
#if COUNT >= 2 /* a /* nested */ comment */
//!@ui level 0 1 "Level"
#else ifdef OTHER
#error no
#endif
//!@default colour 0.1, 0.2, 0.3
alias Row = array<vec3<f32>, N>;
const N: u32 = #{TWICE}u;
struct Inner { @align(16) a: mat2x3f, @size(32) b: Row2, }
alias Row2 = array<i32, 2>;
struct Material { level: f32, colour: vec4f, rows: Row, inner: array<Inner, 2>, tint: Tint }
@group(1) @binding(0) var<uniform> material: Material;
@group(1) @binding(1) var image: texture_2d<f32>;
@fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f { return t::shade(paint(at)); }
"""


def shader(text):
    library = "#define_import_path my::tools\nstruct Tint { k: u32 }\nfn shade(v: vec4f) -> vec4f { return v; }"
    files = {"lib.wgsl": _written("lib.wgsl", library)}
    made = load_shader(_written("s.wgsl", text), _written("p.wgsl", ""), lambda name, _: files.get(name), Diagnostics())
    assert made.source.text.count("\n") == len(made.source.origins)
    offsets = [offset for field in made.fields for offset, _ in field.numbers]
    assert all(first + 4 <= second for first, second in itertools.pairwise([*offsets, made.size]))


def unit(text):
    if found := parse_unit(text):
        assert 0 < found.factor < math.inf
        inverse = parse_unit(f"1/({text})") if re.fullmatch(r"[\w.]+", text) else None
        assert not inverse or inverse.exponents == tuple(-each for each in found.exponents)


SERIES = [Series("/A.outputs:v", "m/s", 2), Series("/A.outputs:name", content="string")]
CSV = 'time,/A.outputs:v[0],/A.outputs:v[1],/A.outputs:name\n0.0,1.5,-2e-3,"a, ""b"""\n0.5,2.5,inf,\'=c\n'
MANIFEST = Description(SERIES, {}, Outcome("complete", ticks=2, events=0)).encode().decode().replace("  ", "")


def recording(text, manifest=MANIFEST):
    _written("r.csv.json", manifest)
    description, rows, _ = reading.read(_written("r.csv", text))
    assert rows.numbers.shape[1] == len(columns(description.series))
    assert all(len(texts) == len(rows) for texts in rows.texts.values())


TABLE = 'Bench run; 2\n\nTime [ms];"/A.inputs:u (km/h)";# note\n0;1,5;a\n;;\n250;-2,5e3;"b;c"\n1000,5;;\n'


def table(text):
    measured = Measured(_written("t.csv", text))
    times, values = measured.read(measured.columns)
    assert all(first < second for first, second in itertools.pairwise(times))
    assert all(len(each) == len(times) for each in values)


_PORTS = [s.connector("u", "input", unit="km"), s.connector("y", "output", unit="m"), s.connector("k", "parameter")]
_MAPPED = s.binding(s.value("p", 2, unit="m"), entries=[s.entry("p", "A.k", s.linear(2, 1))])
_UNITS = s.xml("ssd:Units", s.xml("ssc:Unit", s.xml("ssc:BaseUnit", m=1, factor=1000), name="km"))
_SYSTEM = s.system(
    "Top",
    s.system("A", connectors=_PORTS, connections=[s.connection("u", "y")], id="a"),
    s.component("B", "#a"),
    connectors=[s.connector("n", "input", "Integer"), s.connector("m", "output", "Integer")],
    bindings=[_MAPPED],
    connections=[s.connection("A/y", "B/u", s.linear(3, 4)), s.connection("n", "m")],
)
_RUN = s.xml("ssd:DefaultExperiment", startTime=1, stopTime=2)
SSD = s.as_file(s.xml("ssd:SystemStructureDescription", _SYSTEM, _UNITS, _RUN, version="2.0", name="s"))


def system(text):
    assert 0 < (read_structure(_written("s.ssd", text), Diagnostics()).duration or 1) < math.inf


MODELICA = """within; model M "a \\"model\\"" // of everything
  type Length = Real(unit = "m"); type Mode = enumeration(off, on);
  connector Pin Real v; flow Real i; end Pin;
  model Part Pin p; parameter Real r = 1; equation p.v = r*p.i + 1; end Part;
  function f input Real a[:]; output Real b; algorithm b := 0;
    for k in 1:size(a, 1) loop b := b + a[k]^2; end for; end f;
  parameter Integer n = 2; constant Real c[2, 2] = [1, 2; 3, 4.5e-1];
  Part a(r = 2), b; Length x[n](each start = 1, each fixed = true); /* states */
  Mode mode(start = Mode.off); input Real u = 0; output Real y annotation(Evaluate = false);
equation
  connect(a.p, b.p); der(x) = -c*x + {u*k for k in 1:n};
  y = if mode == Mode.on and not u < 0 then f(x) elseif time > 1 then sum(x[1:end]) else max(u, 3);
  when x[1] < 0.5 then mode = Mode.on; reinit(x[2], 0); end when;
end M;
"""


def model(text):
    file = _written("M.mo", text)
    _, code, description = compile_to_text(Source(file), Library([file], []), {})
    assert code and description.rstrip().endswith(b"</fmiModelDescription>")


SWEEP = """stage = 's.usda'  # beside
until = 1.5
samples = { count = 4, seed = 7 }
[vary.k]
address = "/A.inputs:k"
normal = { mean = 2, sd = 0.5, min = 0 }
[vary.m]
address = "/A.inputs:m"
grid = [1, 2.5]
[metrics]
y = { value = "/A.outputs:y", at = 1 }
"""


def sweep(text):
    _written("s.usda", "")
    assert read_sweep(_written("s.toml", text)).count > 0


TARGETS = {
    "wgsl": (WGSL, shader),
    "units": ("kg.m2.µA-1/(s^3*°C)/min", unit),
    "recording": (CSV, recording),
    "manifest": (MANIFEST, lambda text: recording(CSV, text)),
    "table": (TABLE, table),
    "ssd": (SSD, system),
    "modelica": (MODELICA, model),
    "sweep": (SWEEP, sweep),
}


def is_read(target, text):
    """Or else refused, with a place. It writes into the current folder."""
    try:
        TARGETS[target][1](text)
    except InputError as error:
        assert error.diagnostics and all(each.place.file and each.message for each in error.diagnostics), error
        return False
    return True
