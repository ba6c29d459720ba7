"""A twin whose files are of many kinds, and in many places."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.fmi.foreign import pack
from tests.helpers import (
    GROUND,
    MODELS,
    at,
    body,
    front_camera,
    gravity,
    material,
    prim,
    program,
    shaded,
    usda,
    wire,
    write,
)
from tests.ssp.systems import component, ssd, system

SHADER = """#import "../shared/tint.wgsl"::tint
struct Material { level: f32 }
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4<f32> { return vec4(material.level, tint(), 0.0, 1.0); }
"""
OPTIONS = {"layers": ["over.usda"], "libraries": ["lib"]}
#: By their names in the manifest.
INPUTS = [
    "stage.usda",
    "look.wgsl",
    "sky.png",
    "parts.usdz",
    "plant.ssd",
    "plant.fmu",
    "../over.usda",
    "../shared/ball.usda",
    "../shared/floor.usda",
    "../shared/tint.wgsl",
    "../shared/Sum.mo",
    "../lib/models/Ramp.mo",
    "../lib/Parts/package.mo",
    "../lib/Parts/Slope.mo",
]


def scatter(*prims):
    """Writes them below the working folder, and gives the stage's path."""
    ball = body("Sphere", "Ball", at((3, 1.2, 0)))
    on_stage = (
        prim("Xform", "Dropped", meta="payload = @../shared/ball.usda@</Ball>").replace("def Xform", "def"),
        prim("Scope", "Parts", meta="references = @parts.usdz@</Parts>"),
        program("Ramp", "lunco://models/Ramp.mo"),
        program("Sum", Path("shared/Sum.mo").resolve().as_posix(), wire("u", "/Ramp.outputs:y")),
        program("Plant", "plant.ssd"),
        material("Look", "look.wgsl"),
        shaded("Box", wire("level", "/Sum.outputs:y", kind="float")),
        prim("DomeLight", "Sky", "asset inputs:texture:file = @sky.png@"),
        front_camera(),
        *prims,
    )
    floor = f"[@{Path('shared/floor.usda').resolve().as_posix()}@]"
    write(
        {
            "twin/stage.usda": usda("".join(on_stage), subLayers=floor, endTimeCode=24),
            "twin/look.wgsl": SHADER,
            "over.usda": usda(prim("over", "Sum", "double inputs:x0 = 0.25")),
            "shared/ball.usda": usda(ball),
            "shared/floor.usda": usda(GROUND + gravity(2)),
            "shared/tint.wgsl": "fn tint() -> f32 { return 0.5; }\n",
            "shared/Sum.mo": MODELS["Sum.mo"],
            "shared/unread.usda": usda(""),
            "lib/models/Ramp.mo": "model Ramp extends Parts.Slope; end Ramp;",
            "lib/Parts/package.mo": "package Parts end Parts;",
            "lib/Parts/Slope.mo": "within Parts; model Slope output Real y = 0.5*time; end Slope;",
        }
    )
    Image.fromarray(np.full((4, 8, 3), 90, np.uint8)).save("twin/sky.png")
    with zipfile.ZipFile("twin/parts.usdz", "w") as archive:
        archive.writestr("parts.usda", usda(prim("Scope", "Parts", program("Sum", "./Sum.mo"))))
        archive.writestr("Sum.mo", MODELS["Sum.mo"])
    Path(pack("events3")).rename("twin/plant.fmu")
    ssd(system("Plant", component("F", "plant.fmu", inputs="", outputs="")), name="twin/plant.ssd")
    return "twin/stage.usda"
