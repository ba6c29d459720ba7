"""The manifest lists what a twin has read."""

import hashlib
import json
from pathlib import Path

import pytest
from pxr import Usd

from lunco.errors import InputError
from lunco.simulation import assemble
from lunco.simulation.provenance import inputs
from lunco.simulation.provenance.manifest import manifest
from tests.helpers import GROUND, ROOT, body, gravity, program, usda
from tests.simulation.scattered import INPUTS, OPTIONS, scatter


def sha256(file):
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def test_every_input_is_listed_and_a_change_to_one_changes_its_hash_alone(tmp_path):
    stage = scatter()
    twin = assemble(stage, **OPTIONS)
    assert list(twin.stage.diagnostics) == []
    before = manifest(twin)
    own = {name: hashed for name, hashed in before["inputs"].items() if not name.startswith("lunco://wgsl/")}
    assert own == {name: sha256(Path("twin", name)) for name in INPUTS}
    assert str(tmp_path) not in json.dumps(before)
    for name in INPUTS:
        file = Path("twin", name)
        data = file.read_bytes()
        is_zip = data.startswith(b"PK")
        file.write_bytes(data[:-2] + b"\1\0!" if is_zip else data + b"\n")  # a comment, or an empty line
        after = manifest(assemble(stage, **OPTIONS))["inputs"]
        assert after == before["inputs"] | {name: sha256(file)} != before["inputs"]
        assert manifest(twin) == before  # it tells what was read, not what is there now
        file.write_bytes(data)


@pytest.mark.parametrize(
    ("stage", "names"),
    [
        ("swarm/fan.usda", ["stages/swarm/fan.wgsl", "stages/physics/studio.usda", "fmus/LunCo/Control/Lag.mo"]),
        ("fields/life.usda", ["stages/fields/life.wgsl", "stages/fields/life_gun.png", "wgsl/field.wgsl"]),
    ],
)
def test_hooks_updates_and_the_shipped_library(stage, names):
    found = manifest(assemble(ROOT / "stages" / stage))
    assert {f"lunco://{name}": sha256(ROOT / name) for name in names}.items() <= found["inputs"].items()
    assert found["device"]["name"]


def test_options_are_json(stage):
    values = {"/Gain.inputs:u": float("inf"), "/Gain.inputs:k": 3}
    found = manifest(assemble(stage(program("Gain", "Gain.mo")), dt=0.5, values=values))
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["options"]["set"] == {"/Gain.inputs:u": "inf", "/Gain.inputs:k": 3}
    assert (found["stage"], found["dt"], found["device"]) == ("stage.usda", 0.5, None)


def test_edits_in_memory_and_spawns_count(stage, simulate):
    usd = Usd.Stage.Open(stage(GROUND))
    saved = manifest(assemble(usd))["inputs"]
    usd.DefinePrim("/More")
    assert len(manifest(assemble(usd))["inputs"].items() - saved.items()) == 1
    sim = simulate(GROUND + gravity(1), {"ball.usda": usda(body("Sphere", "Ball"), defaultPrim='"Ball"')})
    sim.spawn("/Ball", "ball.usda")
    assert manifest(sim._twin)["inputs"]["ball.usda"] == sha256("ball.usda")


def test_a_large_file_that_changed_before_it_was_hashed_is_refused(stage, monkeypatch):
    monkeypatch.setattr(inputs, "_LARGE", 1)
    twin = assemble(stage(GROUND))
    stage("")
    with pytest.raises(InputError, match=r"stage\.usda: has changed since"):
        manifest(twin)
