"""A small stage whose results can be worked out by hand."""

import csv
from pathlib import Path

from tests.helpers import body, gravity, prim, program, wire

#: y = k u must stay at or below 5. The ball falls freely.
GAIN = (
    program("G", "Gain.mo")
    + program("C", "Clock.mo")
    + prim("LunCoRequirement", "Low", wire("value", "/G.outputs:y"), "double lunco:max = 5")
)
BALL = gravity(2) + body("Sphere", "Ball", "vector3f physics:velocity = (1, 0, 0)", apis=["PhysicsMassAPI"])
U = 'address = "/G.inputs:u"'


def toml(text, head="until = 1"):
    Path("s.toml").write_text(f'stage = "stage.usda"\n{head}\n{text}\n', encoding="utf-8")
    return "s.toml"


def table(folder="evidence/s"):
    with Path(folder, "results.csv").open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def column(name, folder="evidence/s"):
    return [row[name] for row in table(folder)]


def numbers(name):
    return list(map(float, column(name)))
