"""Users' WGSL on GPU bodies. Most tests share one file, whose parameters say what it does, so that it compiles once."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

import lunco
from lunco import gpu
from lunco.simulation import assemble
from lunco.swarm.hooks import history
from lunco.swarm.hooks.log import EventLog
from lunco.viewer.live import Live
from tests.helpers import GROUND, ROOT, at, body, prim, program, warnings_of, wire
from tests.swarm.grains import M, R, crowd, hook, scene, states, stuff, swarm_of, watch

DT = 1 / 60
FREE = 'token lunco:gpu:solver = "noCollision"'
EVENTS = 'token[] lunco:hook:events = ["tock", "tick"]'
TOOL = """#if LUNCO_BODY_ABI != 1
#error written for version 1
#endif
//!@default keep 1
//!@default gain 1
struct Parameters { keep: f32, push: vec3<f32>, jump: vec3<f32>, shift: vec3<f32>, gain: f32, add: f32,
                    show: u32, emit: i32, below: u32, act: u32 }
// These are also names of WGSL's and of the solver's.
fn round(x: f32) -> f32 { return x; }
const places = 1.0;
fn moved(x: f32) -> f32 { return x * places; }

fn solve(body: ptr<function, Body>) {
    (*body).velocity += parameters.push * world.dt;
    (*body).custom.y = (*body).custom.x;
    drift(body, world.dt);
}

fn condition(body: ptr<function, Body>) {
    let b = *body;
    if b.solver != SOLVER_CUSTOM {
        (*body).velocity = b.velocity * parameters.keep + parameters.push * world.dt;
    }
    (*body).position += parameters.jump;
    (*body).shift = parameters.shift;
    (*body).custom.x = moved(round(b.custom.x)) * parameters.gain + parameters.add;
    switch parameters.show {
        case 1u: { (*body).custom = vec4(b.position, b.mass); }
        case 2u: { (*body).custom = b.orientation; }
        case 3u: { (*body).custom = vec4(b.velocity, b.radius); }
        case 4u: { (*body).custom = vec4(b.spin, b.gravity_scale); }
        case 5u: { (*body).custom = vec4(f32(b.index), f32(b.count), f32(b.touching), f32(b.asleep)); }
        case 6u: { (*body).custom = vec4(world.dt, world.time, f32(world.tick), world.gravity.y); }
        case 7u: { (*body).custom = vec4(random(), random4().xyz); }
        default: {}
    }
    for (var n = 0; n < parameters.emit && b.index < parameters.below; n++) {
        emit_event(select(EVENT_tock, EVENT_tick, n == 1), 9u, vec4(f32(n), f32(b.index), world.time, random()));
    }
    switch select(0u, parameters.act, b.index == 1u) {
        case 1u: { (*body).alive = false; }
        case 2u: { (*body).velocity.x = 1.0 / parameters.add; }
        case 3u: { (*body).mass = 7.0; }
        case 4u: { emit_event(2u, 0u, vec4(0.0)); }
        case 5u: { (*body).orientation = vec4(0.0, 3.0, 0.0, 4.0); }
        case 6u: { (*body).asleep = false; }
        case 7u: { (*body).custom.w = 1.0 / parameters.add; }
        default: {}
    }
}
"""
FILES = {"hook.wgsl": TOOL}
EMPTY = "fn condition(body: ptr<function, Body>) {}\n"


def row(count, y=1):
    return [(n, y, 0) for n in range(count)]


def tool(name="Hook", *lines, **inputs):
    values = (f"{'float3' if isinstance(v, tuple) else 'float'} inputs:{key} = {v}" for key, v in inputs.items())
    return hook(name, EVENTS, *lines, *values)


def space(*prims, g=0, delay=0, settings=""):
    return scene(g, settings, substeps=1, delay=delay) + stuff() + "".join(prims)


def table(events):
    return list(zip(events.tick.tolist(), events.index.tolist(), events.name.tolist(), strict=True))


def test_a_hook_sees_the_body_and_the_world(simulate):
    turn = Rotation.from_rotvec([0.3, -0.5, 0.8])
    lines = FREE, "double lunco:gpu:gravityScale = 0.5"
    grains = crowd(
        row(3, 50), *lines, shape="capsule", velocity=(1, 2, 3), scale=[1, 2, 3], quat=turn.as_quat()[[3, 0, 1, 2]]
    )
    sim = simulate(space(crowd(row(2), FREE, name="First"), grains, tool(), g=2), FILES)

    def shown(number):
        sim.write("/Hook.inputs:show", number)
        sim.step()
        return sim.bodies("/Grains").state().custom

    scales = np.array([[1], [2], [3]])
    assert shown(1) == pytest.approx(np.hstack([row(3, 50) + np.array([1, 2 - DT / 2, 3]) * DT, M * scales**3]), 1e-6)
    assert np.abs(shown(2) @ turn.as_quat()) == pytest.approx(1, 1e-6)
    assert shown(3) == pytest.approx(np.hstack([[(1, 2 - 3 * DT, 3)] * 3, 1.5 * R * scales]), 1e-6)
    assert shown(4).tolist() == [[0, 0, 0, 0.5]] * 3
    assert shown(5).tolist() == [[n, 3, 0, 0] for n in range(3)]
    assert shown(6)[0] == pytest.approx([DT, 6 * DT, 6, -2], 1e-6)
    sim.write("/Hook.inputs:act", 5)
    sim.step()
    assert np.abs(sim.bodies("/Grains").state().quat[1]) == pytest.approx([0.8, 0, 0.6, 0], abs=1e-6)


def test_far_out_an_idle_hook_changes_no_bit_and_a_shift_is_fine(simulate):
    grains = space(crowd([(1e6, 1, 0), (1e6, 2, 0)], FREE, velocity=(0.01, 0, 0), spin=(1, 2, 3)), g=1)
    plain, hooked = simulate(grains), simulate(grains + tool(), FILES)
    for sim in (plain, hooked):
        sim.step(20)
    for name, rows in swarm_of(plain).solver.rows().items():
        assert rows.tobytes() == swarm_of(hooked).solver.rows()[name].tobytes()
    hooked.write("/Hook.inputs:shift", (1e-3, 0, 0))  # float32 has steps of 6 cm here
    hooked.write("/Hook.inputs:jump", (0, 0, 0.25))
    for sim in (plain, hooked):
        sim.step(10)
    quantum = swarm_of(plain).layout.lattice.quantum
    assert states(hooked).position - states(plain).position == pytest.approx(
        np.tile([0.01, 0, 2.5], (2, 1)), abs=10 * quantum
    )


def test_parameters_are_ports_and_changing_them_compiles_nothing(simulate, monkeypatch):
    wired = tool("Hook", wire("push_x", "/Clock.outputs:y"), "float inputs:push_y.timeSamples = {0: 3}")
    prims = space(crowd(row(2), FREE), wired, program("Clock", "Clock.mo"))
    sim = simulate(prims, FILES, values={"/Hook.inputs:push_z": -6})
    sim.step()
    for name in ("create_shader_module", "create_compute_pipeline"):
        monkeypatch.setattr(type(gpu.get_device()), name, None)
    sim.step(29)
    sim.write("/Hook.inputs:push_z", 2)
    sim.step(30)
    assert states(sim).velocity[0] == pytest.approx([DT * DT * sum(range(60)), 3, -2], 60 * 2.0**-23)


def test_solvers_run_first_and_then_conditions_by_order_and_path(simulate):
    custom = 'token lunco:gpu:solver = "custom"', "rel lunco:gpu:customSolver = </A>"
    hooks = tool("C", gain=10, add=3), tool("B", gain=10, add=2), tool("A", "int lunco:hook:order = 1", gain=10, add=1)
    other = tool("D", "rel lunco:gpu:bodies = </Other>", "int lunco:hook:order = -1", add=4)
    sim = simulate(space(crowd(row(2), *custom), crowd(row(1), FREE, name="Other"), *hooks, other), FILES)
    sim.step()
    assert states(sim).custom[:, :2].tolist() == [[231, 0], [231, 0], [4231, 0]]
    sim.step()
    assert states(sim).custom[:, 1].tolist() == [231, 231, 0]


def test_a_custom_solver_alone_moves_its_bodies(simulate):
    custom = 'token lunco:gpu:solver = "custom"', "rel lunco:gpu:customSolver = </Hook>"
    grains = crowd(row(2), *custom, velocity=(0, -3, 0), spin=(0, 2, 0))
    sim = simulate(space(GROUND, grains, tool(push=(6, 0, 0)), g=9), FILES)
    sim.step(60)
    found = states(sim)
    assert found.position[0] == pytest.approx([6 * DT * DT * sum(range(61)), -2, 0], abs=3e-5)
    assert found.quat[0] == pytest.approx([np.cos(1), 0, np.sin(1), 0], abs=1e-5)


def test_randomness_is_even_and_knows_nothing_of_other_groups(simulate):
    def drawn(*others, seed=0):
        dice = tool("Hook", f"int lunco:hook:seed = {seed}", show=7)
        sim = simulate(space(crowd(row(500), FREE), dice, *others), FILES)
        return np.array([sim.step() or sim.bodies("/Grains").state().custom for _ in range(2)]), sim

    numbers, (beside, sim) = drawn()[0], drawn(crowd(row(500), FREE, name="Earlier"))
    assert np.array_equal(numbers, beside)
    assert stats.kstest(numbers.ravel(), "uniform").pvalue > 1e-3
    others = sim.bodies("/Earlier").state().custom, drawn(seed=1)[0][0], np.roll(numbers[0], 1, axis=0)
    assert np.abs(np.corrcoef(np.hstack([*numbers, *others]).T) - np.eye(20)).max() < 4.5 / np.sqrt(500)


def test_sleep_survives_a_drag_and_ends_with_a_push(simulate):
    sim = simulate(scene(sleep=True) + stuff() + GROUND + crowd(row(3, R)) + tool(keep=0.99, show=5), FILES)
    sim.step(45)
    assert states(sim).custom[:, 2:].all()
    sim.write("/Hook.inputs:act", 6)
    sim.step()
    assert states(sim).asleep.tolist() == [True, False, True]
    sim.write("/Hook.inputs:act", 1)
    sim.write("/Hook.inputs:push", (0, 60, 0))
    sim.step()
    assert states(sim).velocity[0] == pytest.approx([0, 1, 0], abs=1e-6) and not states(sim).asleep.any()
    assert (states(sim).alive.tolist(), sim.read("/Grains.outputs:count")) == ([True, False, True], 2)


@pytest.mark.parametrize(
    ("act", "said"),
    [(2, "gave body 1 of /Grains a value that is not finite"), (7, "not finite"), (3, "only be read"), (4, "declare")],
)
def test_a_fault_stops_the_run_and_names_the_hook_and_the_body(simulate, act, said):
    sim = simulate(space(crowd(row(3), FREE), tool("Good"), tool(act=act), delay=2), FILES)
    with pytest.raises(lunco.RunError, match=f"/Hook .*{said}.* in tick 1"):
        sim.step(3)


def test_many_prims_take_one_dispatch(simulate, monkeypatch):
    rocks = (body("Sphere", f"R{n}", FREE, at((3 * n, 0, 0))) for n in range(40))
    sim = simulate(space(prim("Xform", "Rocks", *rocks), tool("Hook", "rel lunco:gpu:bodies = </Rocks>", add=1)), FILES)
    kernels, dispatch = [], gpu.Program.dispatch
    monkeypatch.setattr(gpu.Program, "dispatch", lambda *given: kernels.append(given[2]) or dispatch(*given))
    sim.step()
    assert sum("condition" in name for name in kernels) == 1 and (states(sim).custom[:, 0] == 1).all()


def test_events_arrive_late_sorted_and_counted(simulate):
    talker = tool("Hook", "int lunco:hook:eventsPerBody = 3", emit=3, below=700)
    silent = crowd(row(2), FREE, 'token lunco:gpu:sync = "none"', name="Silent")
    sim = simulate(space(crowd(row(800), FREE), silent, talker, delay=2), FILES)
    grains = sim.bodies("/Grains")
    sim.step(2)
    assert not grains.events()
    saved = sim.snapshot()
    sim.step(3)
    found = grains.events()
    assert table(found) == list(itertools.product((1, 2, 3), range(700), ("tick", "tock", "tock")))
    assert found.payload[:, :3] == pytest.approx(np.column_stack([[1, 0, 2] * 2100, found.index, found.tick * DT]))
    assert (set(found.payload_kind), set(found.source), len(sim.bodies("/Silent").events())) == ({9}, {"/Hook"}, 0)
    assert table(grains.events("tick", since=3)) == [(3, n, "tick") for n in range(700)]
    assert [sim.read(f"/Hook.outputs:{name}_count") for name in ("tick", "tock")] == [2100, 4200]
    log = swarm_of(sim).service(EventLog)
    assert [len(log.delivered("/Grains", tick)) for tick in (3, 4)] == [2100, 0]
    for _ in range(2):
        sim.step(5)
        sim.restore(saved)
        assert not grains.events()
        sim.step(3)
        assert grains.events().payload.tobytes() == found.payload.tobytes()
    with pytest.raises(lunco.InputError, match=r"(?s)no hook or watch has an event 'tik'.*tick"):
        grains.events("tik")


def test_a_spawn_keeps_memory_counts_and_events_in_flight(simulate):
    early = prim("Xform", "Spare", hook("Hook", EVENTS, "int inputs:emit = 1", "int inputs:below = 1"))
    talker = tool("Zed", "rel lunco:gpu:bodies = </Grains>", emit=1, below=1500, add=1)
    sim = simulate(space(crowd(row(1500), FREE), crowd(row(3), FREE, name="Other"), talker, early, delay=2), FILES)
    sim.step(2)
    sim.spawn("/Ahead", "/Other")
    sim.step()
    sim.despawn("/Spare")
    sim.step(3)
    found = sim.bodies("/Grains").events()
    assert table(found) == [(tick, n, "tock") for tick in range(1, 5) for n in (*[0] * (tick < 4), *range(1500))]
    assert table(sim.bodies("/Ahead").events()) == [(3, 0, "tock")]
    assert sim.read("/Zed.outputs:tock_count") == 6000 and (sim.bodies("/Grains").state().custom[:, 0] == 6).all()


@pytest.mark.parametrize(
    ("settings", "most", "lost", "remedy"),
    [("int lunco:gpu:eventCapacity = 5", 2, 6, "eventCapacity"), ("", 0, 3, "eventsPerBody")],
)
def test_lost_events_are_counted_and_fail_verify(simulate, cli, caplog, settings, most, lost, remedy):
    talker = tool("Hook", f"int lunco:hook:eventsPerBody = {most}", emit=2, below=3)
    sim = simulate(space(crowd(row(3), FREE, 'token visibility = "invisible"'), talker, settings=settings), FILES)
    sim.step(2)
    sim.write("/Hook.inputs:emit", 1)
    sim.step()
    ports = "/Physics.outputs:events_lost", "/Hook.outputs:tick_count", "/Hook.outputs:tock_count"
    assert [sim.read(port) for port in ports] == [2 * lost, 6, 9] and caplog.text.count(remedy) == 1
    with pytest.raises(lunco.InputError, match=r"(?s)events of tick 2 were lost.*since=3"):
        sim.bodies("/Grains").events()
    assert len(sim.bodies("/Grains").events(since=3)) == 3
    if most:
        done = cli("verify", "stage.usda", "--until", 0.05, "--json")
        failed = [each["detail"] for each in json.loads(done.out)["checks"] if each["status"] == "FAIL"]
        assert done.status == 1 and len(failed) == 1 and "tick 1 lost 6 events" in failed[0]


@pytest.mark.parametrize(
    ("inputs", "settings", "said"),
    [
        ({"emit": 1, "below": 3}, "int lunco:gpu:eventCapacity = 2", "tick 1 lost 3 events"),
        ({"emit": 2, "below": 1}, "", "tick 1 lost 1 event"),
        ({"act": 3}, "", "body 1 of /Grains that can only be read in tick 1"),
    ],
)
def test_verify_fails_on_what_is_still_in_flight(stage, cli, tmp_path, inputs, settings, said):
    (tmp_path / "hook.wgsl").write_text(TOOL)
    grains = crowd(row(3), FREE, 'token visibility = "invisible"')
    file = stage(space(grains, tool(**inputs), delay=2, settings=settings))
    for ticks in (2, 3):  # it arrives in the third
        done = cli("verify", file, "--until", ticks * DT, "--json")
        (failed,) = (each["detail"] for each in json.loads(done.out)["checks"] if each["status"] == "FAIL")
        assert done.status == 1 and said in failed


def test_a_look_at_what_is_in_flight_changes_nothing(simulate):
    sim = simulate(space(crowd(row(3), FREE), tool(emit=2, below=1), delay=2), FILES)
    lost = []
    for _ in range(4):
        sim.step()
        assert "tick 1 lost 1 event" in swarm_of(sim).spoilt()
        lost.append(sim.read("/Physics.outputs:events_lost"))
    assert lost == [0, 0, 1, 2] and sim.read("/Hook.outputs:tock_count") == 2


def test_old_events_are_dropped_and_then_refused(simulate, monkeypatch):
    monkeypatch.setattr(history, "_MOST_EVENTS", 7)
    sim = simulate(space(crowd(row(3), FREE), tool(emit=1, below=3)), FILES)
    sim.step(5)
    assert sim.bodies("/Grains").events(since=4).tick.tolist() == [4, 4, 4, 5, 5, 5]
    with pytest.raises(lunco.InputError, match="events of tick 3 are no longer kept"):
        sim.bodies("/Grains").events(since=3)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("#if LUNCO_BODY_ABI != 2\n#error needs two\n#endif\n" + EMPTY, "", "hook.wgsl:2: #error needs two"),
        ("fn other() {}", "", "defines neither condition nor solve"),
        ("\nfn condition(body: Body) {}", "", "hook.wgsl:2: condition cannot be called"),
        ("var<storage> mine: array<f32>;\n" + EMPTY, "", "hook.wgsl:1: this file cannot bind"),
        ("struct Parameters { on: bool }\n" + EMPTY, "", "cannot hold the type bool"),
        (EMPTY + "const A = EVENT_tik;", EVENTS, "hook.wgsl:2: /Hook declares no event tik"),
        (EMPTY, 'token[] lunco:hook:events = ["a b"]', "has the name 'a b'"),
        (EMPTY, "int lunco:hook:eventsPerBody = 99", "from 0 to 32"),
        (EMPTY, wire("strength", "/Grains.outputs:count"), "nothing consumes"),
    ],
)
def test_check_finds_what_text_can_with_no_device(stage, cli, monkeypatch, text, line, said):
    monkeypatch.setattr(gpu, "Program", None)
    done = cli("check", stage(space(crowd(row(1), FREE), hook("Hook", line)), {"hook.wgsl": text}))
    assert done.status and said in done.out + done.err


def test_what_cannot_run_is_refused_at_load_or_reported(refused, simulate):
    reaching = (
        "#import lunco::noise\nfn condition(body: ptr<function, Body>) {\n    motions[0].x = vnoise(vec3(1.0));\n}"
    )
    said = refused(space(crowd(row(1), FREE), hook("Hook")), {"hook.wgsl": reaching})
    assert "hook.wgsl:3: WGSL error" in said and "motions" in said
    custom = crowd(row(1), 'token lunco:gpu:solver = "custom"', "rel lunco:gpu:customSolver = </Hook>")
    assert "no LunCoBodyHook that defines solve" in refused(space(custom, hook("Hook")), {"hook.wgsl": EMPTY})
    sim = simulate(tool(), FILES)
    assert "acts on nothing" in warnings_of(sim) and sim.read("/Hook.inputs:keep") == 1


def test_a_saved_hook_is_swapped_in_and_a_broken_one_is_not(stage):
    path, clock = stage(space(crowd(row(1), FREE), tool(add=1)), FILES), itertools.count(0, 0.125)
    live = Live(lambda values: assemble(path, values=values))

    def save(text):
        Path("hook.wgsl").write_text(text)
        for _ in range(6):
            live.update(next(clock))
        live.step(2)
        swarm = next(each for each in live._run.twin.participants if each.name == "swarm")
        return live.tick, swarm.solver.rows()["customs"][0, 0]

    live.step(2)
    assert save(TOOL.replace("+ parameters.add;", "+ 10.0 * parameters.add;")) == (4, 22)
    assert save(TOOL.replace("+ parameters.add;", "+ nothing;")) == (6, 42)
    assert len(live.errors) == 1 and "nothing" in live.errors[0].message
    assert save(TOOL) == (8, 44) and not live.errors
    assert save(TOOL.replace("default gain 1", "default gain 3")) == (2, 4)
    live.close()


@pytest.mark.parametrize(
    ("name", "setting", "until", "failing"),
    [
        ("fan", "/Motor.inputs:u=2.002", 0.5, "WindGivesItsImpulse"),
        ("orbits", "/Leapfrog.inputs:attraction=33.34", 0.1, "RingKeepsItsEnergy"),
    ],
)
def test_a_stage_fails_with_its_hook_off_by_a_thousandth(cli, name, setting, until, failing):
    done = cli("verify", ROOT / f"stages/swarm/{name}.usda", "--set", setting, "--until", until, "--json")
    failed = [each["subject"] for each in json.loads(done.out)["checks"] if each["status"] == "FAIL"]
    assert failed == [f"/Requirements/{failing}"]


@pytest.mark.parametrize(
    ("sync", "rule", "said"),
    [
        ("events", tool("Hook", 'string lunco:gpu:bodies = "/Grains"'), "is an attribute"),
        ("events", tool("Hook", "float gain = 2"), "A parameter is `inputs:gain`"),
        ("none", tool(), "will count no event"),
        ("none", watch("Fast", "speed"), "will count no event"),
    ],
    ids=["bodies", "parameter", "hook", "watch"],
)
def test_a_rule_that_would_not_do_what_it_says_is_reported(stage, tmp_path, sync, rule, said):
    (tmp_path / "hook.wgsl").write_text("struct Parameters { gain: f32 }\n" + EMPTY)
    (found,) = assemble(stage(space(crowd(row(1), f'token lunco:gpu:sync = "{sync}"'), rule))).stage.diagnostics
    assert said in f"{found.message} {found.remedy}"
