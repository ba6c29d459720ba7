"""Small pieces of stages for the tests to put together."""

from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
LANDER = ROOT / "stages" / "lander.usda"

MODELS = {
    "Gain.mo": "model Gain parameter Real k = 2; input Real u = 1; output Real y; equation y = k*u; end Gain;",
    "Clock.mo": "model Clock output Real y; equation y = time; end Clock;",
    "Sum.mo": """model Sum parameter Real x0 = 0; input Real u = 0; output Real y(start = x0, fixed = true);
                 equation der(y) = u; end Sum;""",
}

#: An unlit shader that shows its one uniform as red.
RED = """struct Material { level: f32 }
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4<f32> { return vec4(material.level, 0.0, 0.0, 1.0); }
"""


def usda(body, **metadata):
    entries = {"metersPerUnit": 1, "upAxis": '"Y"', **metadata}
    head = "\n".join(f"{key} = {value}" for key, value in entries.items() if value is not None)
    return f"#usda 1.0\n(\n{head}\n)\n{body}\n"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def prim(kind, name, *lines, apis=(), meta=""):
    schemas = f"prepend apiSchemas = {list(apis)}" if apis else ""
    head = f'{"over" if kind == "over" else "def " + kind} "{name}" (\n{schemas}\n{meta}\n)'
    return "\n".join([head, "{", *lines, "}", ""])


def program(name, source, *lines):
    return prim("Scope", name, f"uniform asset info:sourceAsset = @{source}@", *lines, apis=["LunCoProgramAPI"])


def wire(name, *sources, kind="double"):
    return f"{kind} {name if ':' in name else 'inputs:' + name}.connect = [{', '.join(f'<{s}>' for s in sources)}]"


def at(translate=(0, 0, 0), rotate=(0, 0, 0), scale=(1, 1, 1)):
    return f"""double3 xformOp:translate = {tuple(map(float, translate))}
    double3 xformOp:rotateXYZ = {tuple(map(float, rotate))}
    double3 xformOp:scale = {tuple(map(float, scale))}
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ", "xformOp:scale"]"""


def body(kind, name, *lines, apis=()):
    solid = [] if kind == "Xform" else ["PhysicsCollisionAPI"]
    return prim(kind, name, *lines, apis=["PhysicsRigidBodyAPI", *solid, *apis])


def gravity(magnitude, *lines):
    return prim("PhysicsScene", "Physics", f"float physics:gravityMagnitude = {magnitude}", *lines)


GROUND = prim("Plane", "Ground", 'uniform token axis = "Y"', apis=["PhysicsCollisionAPI"])


def material(name, source, *lines):
    shader = prim("Shader", "Shader", f"uniform asset info:wgsl:sourceAsset = @{source}@", *lines)
    return prim("Material", name, f"token outputs:surface.connect = </{name}/Shader.outputs:surface>", shader)


def shaded(name, *lines, kind="Cube", look="Look"):
    return prim(kind, name, f"rel material:binding = </{look}>", *lines, apis=["MaterialBindingAPI"])


def front_camera(*lines, width=8, position=(0, 0, 10)):
    """Orthographic, looking along -z, `width` metres wide."""
    lens = f'token projection = "orthographic"\nfloat horizontalAperture = {10 * width}'
    return prim("Camera", "Camera", lens, at(position), *lines)


def srgb(linear):
    """IEC 61966-2-1, in levels of 255."""
    linear = np.asarray(linear, float)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def hdr(sim, size):
    """A picture in linear colour, before tone mapping."""
    sim.render(size)
    return sim._twin.renderer.target.linear()[..., :3].astype(float)


def trace(sim, addresses, seconds):
    """Runs, and gives the times and then a series for each address."""
    batches = []
    with sim.observe(addresses, lambda times, rows: batches.append(np.column_stack([times, rows]))):
        sim.run(seconds)
    return np.vstack(batches).T


def warnings_of(sim):
    return "\n".join(map(str, sim.diagnostics))
