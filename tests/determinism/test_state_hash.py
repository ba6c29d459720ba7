"""What `state_hash` sees, and what it does not."""

import random
from pathlib import Path

import numpy as np
import pytest

import lunco
from lunco import gpu
from lunco.fmi import Program
from lunco.graph.hashing import digest_of
from tests.determinism.stages import ON_THE_GPU, WGSL
from tests.fmi.foreign import foreign
from tests.helpers import at, body, gravity, prim, program, wire
from tests.swarm.grains import swarm_of

SUM = program("S", "Sum.mo", "double inputs:u = 1")
BALL = body("Sphere", "Ball", "vector3f physics:velocity = (1, 0, 0)")


class Hoard(lunco.Participant):
    name = "hoard"

    def __init__(self, state):
        self.state = state

    def declare(self, ports):
        ports.declare("/Hoard", lunco.PortLayout([lunco.PortSpec("y", lunco.Role.OUTPUT)]))

    def save(self):
        return self.state


def hashes(sim, ticks, prim=None):
    return [sim.step() or sim.state_hash(prim) for _ in range(ticks)]


def test_it_is_the_same_for_both_runners_after_a_restore_and_unhashed(simulate):
    kinds = ("rollback2", "events3", "exchange3")
    text = gravity(1) + BALL + SUM + "".join(foreign(k, wire("u", "/S.outputs:y"), name=k) for k in kinds)
    sim, other = simulate(text, runner="c"), simulate(text, runner="python")
    sim.step(2)
    saved, there = sim.snapshot(), sim.state_hash()
    seen = hashes(sim, 5)
    other.step(7)
    assert len({there, *seen}) == 6 and other.state_hash() == seen[-1]
    sim.restore(saved)
    assert sim.state_hash() == there and hashes(sim, 5) == seen


def test_a_subtree_ignores_other_prims_and_sees_its_own(simulate):
    def twin(*more, speed=1):
        rig = prim("Xform", "Rig", SUM, body("Sphere", "Ball", f"vector3f physics:velocity = ({speed}, 0, 0)"))
        sim = simulate(gravity(1) + "".join(more) + rig)
        sim.step(3)
        return [sim.state_hash(path) for path in (None, "/Rig", "/Rig/Ball", "/Rig/S")]

    alone = twin()
    others = program("A", "Clock.mo"), program("Rig2", "Clock.mo"), body("Cube", "B", at((9, 0, 0)))
    assert np.equal(alone, twin(*others)).tolist() == [False, True, True, True]
    assert np.equal(alone, twin(speed=2)).tolist() == [False, False, False, True]


def test_it_sees_what_no_port_shows(simulate):
    sim = simulate(gravity(1) + BALL + SUM)
    sim.step()
    ports, seen = sim.read_ports(), [sim.state_hash("/Ball"), sim.state_hash("/S")]
    world = next(each for each in sim._twin.participants if each.name == "rigid solver")
    world.built.data.qacc_warmstart[0] += 1
    sim.write("/S.inputs:u", 1)
    assert sim.read_ports() == ports and not {sim.state_hash("/Ball"), sim.state_hash("/S")} & set(seen)
    with pytest.raises(lunco.InputError, match=r"(?s)there is no prim /Bal\b.*/Ball"):
        sim.state_hash("/Bal")


@pytest.mark.parametrize(
    ("kind", "fault", "line", "why"),
    [
        ("plain3", None, "", "cannot serialise"),
        ("rollback3", "pointer", "", "holds pointers, padding"),
        ("rollback3", "padding", "", "holds pointers, padding"),
        ("rollback3", None, "bool lunco:program:hashState = 0", "hashState is off"),
        ("events3", "bad_state", "", "trial of saving its state failed"),
    ],
)
def test_an_fmu_with_no_fit_state_is_hashed_by_its_variables(simulate, kind, fault, line, why):
    if fault == "padding" and not Path("/proc").is_dir():
        pytest.skip("it takes glibc to fill new memory")
    sim, other = (simulate(foreign(kind, line, "double inputs:u = 1", fault=fault)) for _ in range(2))
    assert hashes(sim, 2) == hashes(other, 2)
    assert why in next(each for each in sim._twin.participants if isinstance(each, Program)).unhashed


def test_a_users_participant_is_hashed_by_what_it_saves(simulate):
    hoard = Hoard({"dice": random.Random(1), "more": np.random.default_rng(1), "seen": {"a", "b"}})
    sim = simulate(prim("Scope", "Hoard") + prim("Scope", "Other"), participants=[lambda _: [hoard]])
    seen = []
    for change in (int, hoard.state["dice"].random, hoard.state["more"].random, hoard.state["seen"].pop):
        change()
        seen.append([sim.state_hash(path) for path in (None, "/Hoard", "/Other")])
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [4, 4, 1]
    hoard.state = (n for n in range(3))
    with pytest.raises(lunco.InputError, match=r"(?s)hoard: its state cannot be hashed.*fingerprint"):
        sim.state_hash()


def test_digests_tell_values_apart_but_not_orders_or_padding():
    values = [None, 0, 0.0, -0.0, "0", b"0", [0], [[0]], [[], 0], {0}, {0: 0}, np.zeros(2), np.zeros((1, 2))]
    assert len(set(map(digest_of, values))) == len(values)
    assert digest_of({"a": 1, "b": 2}) == digest_of({"b": 2, "a": 1})
    padded = np.dtype({"names": ["x"], "formats": ["u1"], "itemsize": 2})
    assert digest_of(np.frombuffer(b"ab", padded)) == digest_of(np.frombuffer(b"ac", padded))


def test_gpu_bodies_textures_and_results_in_flight(simulate):
    sim = simulate(ON_THE_GPU, WGSL)
    sim.step(2)
    saved, there = sim.snapshot(), sim.state_hash()
    later = hashes(sim, 3)
    sim.restore(saved)
    assert sim.state_hash() == there and hashes(sim, 3) == later

    def changed(work):
        before = {path: sim.state_hash(path) for path in ("/", "/Grains", "/Rock", "/T", "/P")}
        work()
        return [path for path, was in before.items() if sim.state_hash(path) != was]

    swarm, texture = swarm_of(sim), sim.texture("/T")
    buffers, texels = swarm.solver.buffers, texture.read()
    assert changed(lambda: gpu.write(buffers["customs"], np.ones(1, np.float32))) == ["/", "/Grains"]
    assert changed(lambda: gpu.write(buffers["grid"], gpu.read(buffers["grid"], np.uint32)[::-1])) == []
    assert changed(lambda: texture.write(texels + 1)) == ["/", "/T"]
    assert changed(lambda: swarm._flying.restore(swarm._flying.save()[:1])) == ["/", "/Grains", "/Rock"]
    assert changed(sim._twin.fields.courier.gauges[0].waiting.pop) == ["/", "/P"]
