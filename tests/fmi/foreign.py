"""Packs foreign.c as FMUs with chosen capabilities."""

import zipfile
from pathlib import Path

from lunco.native import PLATFORM, cached, compile_library, digest, library_suffix
from tests.helpers import program

SOURCE = Path(__file__).with_name("foreign.c")
FAULTS = [
    "segfault",
    "exit",
    "hang",
    "fail",
    "terminate",
    "short_steps",
    "deaf",
    "chatty",
    "fatal",
    "crash_on_free",
    "child",
    "picky",
    "needs_input",
    "bad_state",
    "wall_clock",
    "hidden_clock",
    "pointer",
    "padding",
    "meet",
]
VARIABLE_STEPS = 'canHandleVariableCommunicationStepSize="true"'
SAVES = {2: 'canGetAndSetFMUstate="true" canSerializeFMUstate="true"'}
SAVES[3] = SAVES[2].replace("state", "State")
#: Each way of hosting: the FMI version, and the interface's element with its capabilities.
KINDS = {
    "plain2": (2, f"CoSimulation {VARIABLE_STEPS}"),
    "plain3": (3, f"CoSimulation {VARIABLE_STEPS}"),
    "rollback2": (2, f"CoSimulation {VARIABLE_STEPS} {SAVES[2]}"),
    "rollback3": (3, f"CoSimulation {VARIABLE_STEPS} {SAVES[3]}"),
    "events3": (3, f'CoSimulation {VARIABLE_STEPS} {SAVES[3]} hasEventMode="true"'),
    "exchange2": (2, f"ModelExchange {SAVES[2]}"),
    "exchange3": (3, f"ModelExchange {SAVES[3]}"),
}
SAME_TICK = [kind for kind in KINDS if "plain" not in kind]
TYPES = {
    2: ["Integer", "Boolean", "Enumeration", "String"],
    3: [
        *(f"{sign}Int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "U")),
        *("Float32", "Boolean", "Enumeration", "String", "Binary"),
    ],
}
PARAMETER = 'causality="parameter" variability="fixed"'
OUTPUT = 'causality="output"'
#: In the order of their value references: a name, its kind, the attributes of its type, and what it follows at once.
REALS = [
    ("gain.k[1]", 'causality="parameter" variability="tunable"', 'start="2"', None),
    ("u", 'causality="input"', 'start="0" unit="pace"', None),
    ("y", OUTPUT, 'max="1000"', [1]),
    ("x", OUTPUT + ' initial="exact"', 'start="0"', []),
    ("der(x)", "", 'derivative="{x}"', None),
    ("fault", PARAMETER, 'start="0"', None),
    ("when", PARAMETER, 'start="0"', None),
    ("edges", OUTPUT + ' variability="discrete"', "", [1]),
    ("limit", PARAMETER, 'start="1e9"', None),
    ("chimes", OUTPUT + ' variability="discrete"', "", []),
    ("period", PARAMETER, 'start="1e9"', None),
    ("steps", 'variability="discrete"', "", None),
    ("clock", OUTPUT, "", []),
    ("resource", 'causality="calculatedParameter" variability="fixed"', "", None),
    ("tolerance", 'causality="calculatedParameter" variability="fixed"', "", None),
]
ARRAYS = """<UInt64 name="n" valueReference="20" causality="structuralParameter" variability="fixed" start="2" max="8"/>
<Float64 name="a" valueReference="21" causality="input" start="1 2"><Dimension valueReference="20"/></Float64>
<Float64 name="b" valueReference="22" causality="output"><Dimension valueReference="20"/><Alias name="b.too"/>
</Float64>"""


def describe(version, interfaces, *, typed=False, arrays=False, head="", body=""):
    variables, outputs = [], []

    def add(kind, name, reference, role, attributes, needs, inside=""):
        common = f'name="{name}" valueReference="{reference}" {role}'
        if version == 3:
            kind = kind.replace("Real", "Float64")
            variables.append(f"<{kind} {common} {attributes}>{inside}</{kind}>")
        else:
            variables.append(f"<ScalarVariable {common}><{kind} {attributes}/></ScalarVariable>")
        key = reference if version == 3 else len(variables)
        if needs is not None:
            outputs.append((key, " ".join(map(str, needs))))
        return key

    shift = version == 2  # FMI 2 counts variables from 1
    for reference, (name, role, attributes, needs) in enumerate(REALS):
        add("Real", name, reference, role, attributes.format(x=3 + shift), needs and [n + shift for n in needs])
    for number, kind in enumerate(TYPES[version] if typed else ()):
        text = {"String": "start", "Binary": "00ff"}.get(kind)
        start = "" if text and version == 3 else f'start="{text or ("false" if kind == "Boolean" else 1)}"'
        role, inside = 'causality="input" variability="discrete"', f'<Start value="{text}"/>' * bool(text)
        key = add(kind, f"{kind}_in", 100 + number, role, start, None, inside)
        add(kind, f"{kind}_out", 200 + number, role.replace("input", "output"), "", [key])
    if arrays:
        variables.append(ARRAYS)
        outputs.append((22, "21"))
    if version == 2:
        listed = "".join(f'<Unknown index="{key}" dependencies="{needs}"/>' for key, needs in outputs)
        structure = f'<Outputs>{listed}</Outputs><Derivatives><Unknown index="5"/></Derivatives>'
        head += ' guid="{1}" numberOfEventIndicators="1"'
    else:
        structure = "".join(f'<Output valueReference="{key}" dependencies="{needs}"/>' for key, needs in outputs)
        structure += '<ContinuousStateDerivative valueReference="4"/><EventIndicator valueReference="3"/>'
        head += ' instantiationToken="{1}"'
    return f"""<fmiModelDescription fmiVersion="{version}.0" modelName="F" {head}>
{"".join(f'<{each} modelIdentifier="F"/>' for each in interfaces)}
<UnitDefinitions><Unit name="pace"><BaseUnit m="1" factor="0.75"/></Unit></UnitDefinitions>{body}
<ModelVariables>{chr(10).join(variables)}</ModelVariables>
<ModelStructure>{structure}</ModelStructure></fmiModelDescription>"""


def binary(version):
    text, name = f"#define FMI {version}\n{SOURCE.read_text()}", "F" + library_suffix()

    def build(folder):
        (folder / "F.c").write_text(text)
        compile_library([folder / "F.c"], folder / name)

    return (cached("tests", digest(text), build) / name).read_bytes()


def pack(kind, *, also=(), platform=None, code=None, edit=("", ""), **options):
    """Writes `KIND.fmu`, and gives its name."""
    version, interface = KINDS[kind]
    platform = platform or (PLATFORM if version == 3 else "darwin64" if "darwin" in PLATFORM else "linux64")
    with zipfile.ZipFile(f"{kind}.fmu", "w") as archive:
        archive.writestr("modelDescription.xml", describe(version, [interface, *also], **options).replace(*edit))
        archive.writestr(f"binaries/{platform}/F{library_suffix()}", code or binary(version))
        archive.writestr("resources/value.txt", "42")
    return f"{kind}.fmu"


def foreign(kind, *lines, name="F", fault=None, when=0, **options):
    """A prim that runs such an FMU."""
    faults = [f"double inputs:fault = {FAULTS.index(fault) + 1}", f"double inputs:when = {when}"] if fault else []
    return program(name, pack(kind, **options), *lines, *faults)
