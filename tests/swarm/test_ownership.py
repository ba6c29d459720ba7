import pytest

import lunco
from lunco import gpu, rigid
from lunco.errors import NOWHERE, Diagnostic
from lunco.simulation.twin import assemble
from lunco.stage import compose, read_authored_ports
from lunco.swarm.ownership import decide
from tests.helpers import at, body, gravity, prim, wire

ANY_NUMBER = gravity(1, "int lunco:gpu:leastBodies = 1")
SHAPE = prim("Cube", "Shape", apis=["PhysicsCollisionAPI"])
STATE = 'token lunco:gpu:sync = "state"'
READER = prim("Scope", "Reader", wire("outputs:y", "/B.outputs:position_y"))
HOOK = prim("LunCoBodyHook", "Hook", "rel lunco:gpu:bodies = </B>")
JOINT = prim("PhysicsFixedJoint", "J", "rel physics:body1 = </B>")


def owned(owner, *lines, kind="Cube", name="B", apis=()):
    return body(kind, name, f'token lunco:body:owner = "{owner}"' if owner else "", *lines, apis=apis)


def grains(count, *lines, name="C"):
    settings = f"int lunco:emitter:count = {count}\ndouble3 lunco:emitter:size = (30, 30, 30)"
    ball = f"rel prototypes = </{name}/A>\n" + body("Sphere", "A")
    return prim("PointInstancer", name, settings, ball, *lines, apis=["LunCoEmitterAPI"])


@pytest.fixture
def decided(stage, tmp_path):
    def run(text, previous=None, probe=False):
        opened = compose(tmp_path / stage(text))
        found = decide(opened, read_authored_ports(opened), previous, probe=probe)
        opened.diagnostics.raise_errors()
        return found

    return run


@pytest.fixture
def no_adapter(monkeypatch):
    """Gives the list of the times that a device was asked for."""
    asked = []

    def get_device():
        asked.append(1)
        raise gpu.NoAdapterError(Diagnostic("error", NOWHERE, "no GPU adapter was found", "Install a driver."))

    monkeypatch.setattr(gpu, "get_device", get_device)
    return asked


CPU_NEEDS = {
    "has the joint /J": owned("WISH") + JOINT,
    "has 2 colliders": owned("WISH", SHAPE),
    "has no colliders": owned("WISH", "float physics:mass = 1", kind="Xform"),
    "no sphere, box or capsule": owned("WISH", kind="Cylinder"),
    "a collider that is no sphere": owned("WISH", at(scale=(1, 2, 1)), kind="Sphere"),
    "switched off": owned("WISH", "bool physics:collisionEnabled = 0"),
    "centre of mass": owned("WISH", "point3f physics:centerOfMass = (0.1, 0, 0)"),
    "principal axes": owned(
        "WISH", "float3 physics:diagonalInertia = (2, 3, 4)\nquatf physics:principalAxes = (0.9, 0.1, 0, 0)"
    ),
    "is kinematic": owned("WISH", "bool physics:kinematicEnabled = 1"),
    "has LunCoTriggerAPI": owned("WISH", apis=["LunCoTriggerAPI"]),
    "is counted by /T": owned("WISH") + prim("Cube", "T", "rel lunco:trigger:bodies = </B>", apis=["LunCoTriggerAPI"]),
    "carries /B/R (LunCoRaycastAPI)": owned("WISH", prim("Xform", "R", apis=["LunCoRaycastAPI"])),
    "carries /B/L (SphereLight)": owned("WISH", prim("SphereLight", "L")),
    "carries /B/Eye (Camera)": owned("WISH", prim("Camera", "Eye")),
    "has the body /B/Inner below it": owned("WISH", body("Cube", "Inner")),
    "is used by /End": owned("WISH") + prim("LunCoAttachment", "End", "rel lunco:attachment:body = </B>"),
    "into /B.inputs:force_x": owned("WISH", "double inputs:force_x.timeSamples = {0: 0, 1: 1}"),
    "into /B.inputs:mass": owned("WISH", wire("mass", "/Other.outputs:mass")),
    "is read by /Reader.outputs:y": owned("WISH") + READER,
}


@pytest.mark.parametrize("need", CPU_NEEDS)
def test_a_need_of_the_cpu_decides_auto_and_refuses_gpu(decided, need):
    decision = decided(ANY_NUMBER + CPU_NEEDS[need].replace("WISH", "auto")).decisions["/B"]
    assert (decision.on_gpu, need in decision.reason) == (False, True)
    with pytest.raises(lunco.InputError, match="is gpu, but the body") as caught:
        decided(ANY_NUMBER + CPU_NEEDS[need].replace("WISH", "gpu"))
    assert need in str(caught.value)


GPU_NEEDS = {
    "noCollision solver": owned("WISH", 'token lunco:gpu:solver = "noCollision"'),
    "space solver": owned("WISH", 'token lunco:gpu:solver = "space"\ndouble lunco:gpu:attraction = 1'),
    "custom solver": owned("WISH", 'token lunco:gpu:solver = "custom"\nrel lunco:gpu:customSolver = </S>')
    + prim("Scope", "S"),
    "gravityScale": owned("WISH", "double lunco:gpu:gravityScale = 0"),
    "is named by /Hook": owned("WISH") + HOOK,
}


@pytest.mark.parametrize("need", GPU_NEEDS)
def test_a_need_of_the_gpu_decides_auto_and_refuses_cpu(decided, need):
    for text in (
        GPU_NEEDS[need].replace("WISH", "auto"),
        GPU_NEEDS[need].replace('lunco:body:owner = "WISH"', "unset"),
    ):
        found = decided(text)
        assert ([group.path for group in found.groups], need in found.decisions["/B"].reason) == (["/B"], True)
    with pytest.raises(lunco.InputError, match=f"is cpu, but the body .*{need}"):
        decided(GPU_NEEDS[need].replace("WISH", "cpu"))
    with pytest.raises(lunco.InputError, match=f"needs the CPU, since it has the joint /J, and the GPU.*{need}"):
        decided(GPU_NEEDS[need].replace("WISH", "auto") + JOINT)


def test_state_that_is_read_back_prefers_the_cpu_but_serves_a_wire_from_the_gpu(decided):
    assert not decided(ANY_NUMBER + owned("auto", STATE)).groups
    assert decided(owned("gpu", STATE) + READER).groups[0].sync == "state"


def test_the_threshold_counts_flexible_bodies_over_the_whole_stage(decided):
    others = owned("auto") + owned("gpu", name="G") + owned("auto", kind="Cone", name="K") + owned("", name="D")
    assert [group.path for group in decided(grains(254) + others).groups] == ["/G"]
    assert [group.path for group in decided(grains(255) + others).groups] == ["/B", "/C", "/G"]


def test_a_decision_sticks(decided):
    few, many = decided(grains(10)), decided(grains(10) + grains(300, name="D"))
    assert [group.path for group in decided(grains(10) + grains(300, name="D"), few).groups] == ["/D"]
    assert [group.path for group in decided(grains(10), many).groups] == ["/C"]
    with pytest.raises(lunco.InputError, match="runs on the CPU and cannot change its solver, but now it is named"):
        decided(owned("") + HOOK, decided(owned("")))
    with pytest.raises(lunco.InputError, match="runs on the GPU and cannot change its solver, but now it has the j"):
        decided(ANY_NUMBER + owned("auto") + JOINT, decided(ANY_NUMBER + owned("auto")))


def test_with_no_adapter_auto_picks_the_cpu_and_gpu_is_an_error(decided, no_adapter, stage, cli):
    decided(grains(255), probe=True)
    forced = decided(owned("gpu"), probe=True)
    cli("check", stage(grains(256)))
    assert not no_adapter
    assert decided(grains(256), probe=True).decisions["/C"].reason == "there is no GPU adapter"
    with pytest.raises(gpu.NoAdapterError, match=r"/B: needs the GPU \(lunco:body:owner is gpu\), but no GPU adapter"):
        forced.require_adapter()


def test_the_rigid_solver_sees_neither_the_gpus_bodies_nor_prototypes(stage, tmp_path):
    apart = "rel physics:filteredPairs = </D>"
    text = owned("gpu", SHAPE, apart, kind="Xform", apis=["PhysicsFilteredPairsAPI"]) + owned("", name="D")
    opened = compose(tmp_path / stage(text + grains(300)))
    scene = rigid.read_scene(opened, taken=decide(opened, {}, probe=False).taken)
    assert [each.path for each in (*scene.bodies, *scene.colliders)] == ["/D", "/D"]
    assert not scene.filters.may_collide("/B/Shape", "/D")


def test_ports_show_the_reason(stage, cli):
    file = stage(gravity(1) + owned("auto", kind="Cone"))
    assert "no sphere, box or capsule" in cli("ports", file).out
    assert cli("why", file, "/B.outputs:owner_reason").status == 0
    with lunco.open(file) as sim:
        sim.step(2)
        assert sim.read("/B.outputs:on_gpu") == 0
        assert sim.read("/B.outputs:owner_reason") == "it has a collider that is no sphere, box or capsule"


ROLLING = prim("Material", "M", "double lunco:gpu:rollingFriction = 0.1", apis=["PhysicsMaterialAPI"])
BOUND = "rel material:binding:physics = </M>"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (owned("cpu", 'token lunco:gpu:solver = "simplified"'), "has no effect, since the CPU owns the body"),
        (owned("auto", "double lunco:gpu:attraction = 1"), "has no effect, since the solver is full"),
        (owned("gpu", 'token lunco:gpu:solver = "space"'), "has no lunco:gpu:attraction"),
        (owned("gpu", 'token lunco:gpu:solver = "custom"'), "is custom, but names no hook"),
        (owned("gpu", "rel lunco:gpu:customSolver = </B>"), "is for the custom solver"),
        (owned("GPU"), "is 'GPU'"),
        (ROLLING + owned("", BOUND, apis=["MaterialBindingAPI"]), "which the CPU's solver does not feel"),
        (grains(1, "double inputs:rate = 1", 'token lunco:body:owner = "cpu"'), "is an emitter with inputs:rate"),
    ],
    ids=lambda value: value[:30],
)
def test_no_setting_is_ignored(stage, text, said):
    (found,) = assemble(stage(gravity(1) + text), probe=False).stage.diagnostics
    assert said in found.message


@pytest.mark.parametrize("kind", ["LunCoRopeAPI", "LunCoClothAPI", "LunCoSoftBlockAPI"])
@pytest.mark.parametrize(
    "text",
    [
        owned("gpu", "SOFT"),
        prim("PointInstancer", "C", "rel prototypes = </C/A>", body("Sphere", "A", "SOFT")),
        prim("PointInstancer", "C", "rel prototypes = </C/A>", prim("Xform", "A", "SOFT")),
        prim("PointInstancer", "C", "rel prototypes = </C/K/A>", 'over "K" {', prim("Xform", "A", "SOFT"), "}"),
    ],
    ids=["body", "crowd", "prototype", "hidden prototype"],
)
def test_a_deformable_that_no_solver_could_move_is_refused_by_name(stage, text, kind):
    text = gravity(1) + text.replace("SOFT", prim("Mesh", "Flag", apis=[kind]))
    with pytest.raises(lunco.InputError, match=r"carries /B/Flag|/A/Flag.* not supported in a prototype of /C"):
        lunco.open(stage(text))


def test_a_refused_crowd_is_the_only_error(stage):
    sources = "/C.outputs:count", "/Physics.outputs:overlap", "/B.outputs:reaction_y"
    readers = "".join(prim("Scope", f"R{n}", wire("outputs:y", source)) for n, source in enumerate(sources))
    watch = prim("LunCoWatch", "W", 'token lunco:watch:quantity = "speed"')
    crowd = grains(300, 'token lunco:gpu:solver = "bad"')
    text = gravity(1) + crowd + owned("") + readers + watch
    (found,) = assemble(stage(text), probe=False).stage.diagnostics
    assert "is 'bad'" in found.message
    assert len(list(assemble(stage(text.replace("reaction_y", "sped")), probe=False).stage.diagnostics)) == 2


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("double lunco:gpu:gravityScal = 0.1", "gravityScal has no effect"),
        ("double lunco:gpu:rollingFriction = 0.1", "rollingFriction has no effect"),
        ("double inputs:force_y = 1", "has no effect on instances"),
        (wire("visible", "/C.outputs:count"), "is not run"),
    ],
)
def test_no_setting_is_ignored_on_a_prototype_below_an_over(stage, line, said):
    kinds = prim("over", "K", body("Sphere", "A", line))
    instances = "rel prototypes = </C/K/A>\nint[] protoIndices = [0]\npoint3f[] positions = [(0, 0, 0)]"
    text = ANY_NUMBER + prim("PointInstancer", "C", instances, kinds)
    (found,) = assemble(stage(text), probe=False).stage.diagnostics
    assert said in found.message
