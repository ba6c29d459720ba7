"""Small pieces of SSP systems for the tests to put together."""

import zipfile
from pathlib import Path

MODELS = {
    "Scale": """model Scale parameter Real k = 2; input Real u = 1; output Real y; equation y = k*u; end Scale;""",
    "Lag": """model Lag parameter Real x0 = 1; input Real u = 0; output Real y(start = x0, fixed = true);
              equation der(y) = u - y; end Lag;""",
    "Rig": """model Rig parameter Real length(unit = "m") = 1; parameter Integer n = 1; parameter Boolean on = true;
              input Real kelvin(unit = "K") = 300; input Real metres(unit = "m") = 0; input Boolean go = false;
              input Integer gear = 0; input Real v[2] = {0, 0}; input Real v_1 = 0;
              output Real celsius(unit = "degC"); output Real km(unit = "km"); output Boolean ready;
              output Integer count; output Real w[2];
              equation celsius = 20 + time; km = 2; ready = on; count = n; w = {v[1] + 10*v_1, v[2] + metres};
              end Rig;""",
}

#: An FMU with an empty binary, which can be imported and exported but not run.
TYPED = """<fmiModelDescription fmiVersion="3.0" modelName="T" instantiationToken="1">
  <ModelExchange modelIdentifier="T"/><CoSimulation modelIdentifier="T"/>
  <TypeDefinitions><EnumerationType name="Mode">
    <Item name="off" value="1"/><Item name="low" value="2"/><Item name="high" value="3"/>
  </EnumerationType></TypeDefinitions>
  <ModelVariables>
    <String name="label" valueReference="1" causality="parameter" variability="fixed"><Start value=""/></String>
    <Binary name="blob" valueReference="2" causality="parameter" variability="fixed"><Start value="00"/></Binary>
    <Enumeration name="mode" valueReference="3" causality="input" declaredType="Mode" start="1"/>
    <Enumeration name="state" valueReference="4" causality="output" declaredType="Mode"/>
    <UInt64 name="big" valueReference="5" causality="parameter" variability="fixed" start="0"/>
    <Float64 name="row" valueReference="6" causality="parameter" variability="fixed" start="0 0">
      <Dimension start="2"/></Float64>
    <Float64 name="x" valueReference="7" causality="output" initial="exact" start="0"><Alias name="place"/></Float64>
    <String name="heard" valueReference="8" causality="input"><Start value=""/></String>
    <String name="said" valueReference="9" causality="output"/>
    <UInt64 name="n" valueReference="10" causality="structuralParameter" variability="fixed" start="2"/>
    <Float64 name="a" valueReference="11" causality="input" start="0"><Dimension valueReference="10"/></Float64>
    <Float64 name="b" valueReference="12" causality="output"><Dimension valueReference="10"/></Float64>
  </ModelVariables>
  <ModelStructure><Output valueReference="4"/><Output valueReference="7"/></ModelStructure>
</fmiModelDescription>"""

_SPACES = " ".join(
    f'xmlns:{prefix}="http://ssp-standard.org/SSP1/SystemStructure{name}"'
    for prefix, name in {
        "ssd": "Description",
        "ssc": "Common",
        "ssv": "ParameterValues",
        "ssm": "ParameterMapping",
        "ssb": "SignalDictionary",
    }.items()
)


def xml(tag, *children, **attributes):
    spelled = "".join(f' {key}="{value}"' for key, value in attributes.items() if value is not None)
    return f"<{tag}{spelled}>{''.join(children)}</{tag}>\n"


def _group(tag, children):
    return xml(tag, *children) if children else ""


def as_file(text):
    return text.replace(" ", f" {_SPACES} ", 1)


def connector(name, kind, type="Real", **attributes):
    return xml("ssd:Connector", xml(f"ssc:{type}", **attributes) if type else "", name=name, kind=kind)


def component(name, source, *bindings, inputs="u", outputs="y", parameters="", inside="", **attributes):
    kinds = {"input": inputs, "output": outputs, "parameter": parameters}
    connectors = [connector(each, kind, None) for kind, names in kinds.items() for each in names.split()]
    parts = _group("ssd:Connectors", connectors), _group("ssd:ParameterBindings", bindings), inside
    return xml("ssd:Component", *parts, name=name, source=source, **attributes)


def rig(name, *bindings):
    inputs, outputs = "kelvin metres go gear v[1] v_1", "celsius km ready count w[1]"
    return component(name, "Rig.fmu", *bindings, inputs=inputs, outputs=outputs)


def system(name, *elements, connectors=(), bindings=(), connections=(), inside="", **attributes):
    groups = {"Connectors": connectors, "ParameterBindings": bindings, "Elements": elements, "Connections": connections}
    parts = (_group(f"ssd:{tag}", children) for tag, children in groups.items())
    return xml("ssd:System", *parts, inside, name=name, **attributes)


def connection(start, end, *inside, **attributes):
    """An end is `element/connector`, or the name of one of the system's own."""
    for side, text in (("start", start), ("end", end)):
        element, _, name = text.rpartition("/")
        attributes |= {f"{side}Element": element or None, f"{side}Connector": name}
    return xml("ssd:Connection", *inside, **attributes)


def linear(factor=None, offset=None):
    return xml("ssc:LinearTransformation", factor=factor, offset=offset)


def mapped(kind, **entries):
    pairs = (xml("ssc:MapEntry", source=key.lstrip("_"), target=value) for key, value in entries.items())
    return xml(f"ssc:{kind}MappingTransformation", *pairs)


def value(name, given, type="Real", **attributes):
    return xml("ssv:Parameter", xml(f"ssv:{type}", value=given, **attributes), name=name)


def values(*parameters, inside=""):
    return xml("ssv:ParameterSet", xml("ssv:Parameters", *parameters), inside, version="1.0", name="values")


def binding(*parameters, entries=(), **attributes):
    mapping = xml("ssd:ParameterMapping", xml("ssm:ParameterMapping", *entries, version="1.0")) if entries else ""
    return xml("ssd:ParameterBinding", xml("ssd:ParameterValues", values(*parameters)), mapping, **attributes)


def entry(source, target, *inside, **attributes):
    return xml("ssm:MappingEntry", *inside, source=source, target=target, **attributes)


def ssd(root, *after, name="SystemStructure.ssd", version="2.0"):
    Path(name).write_text(as_file(xml("ssd:SystemStructureDescription", root, *after, version=version, name="s")))
    return name


def ssp(root, *after, name="plant.ssp", files=()):
    with zipfile.ZipFile(name, "w") as archive:
        for file in (ssd(root, *after), *map(str, Path().glob("*.fmu")), *files):
            archive.write(file)
    return name
