"""A pack runs elsewhere as its stage does here."""

import hashlib
import json
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from pxr import Usd

import lunco
from lunco.fmi import Program
from lunco.native import PLATFORM, library_suffix
from lunco.simulation import assemble
from lunco.simulation.packs.routines import rigid_sources
from lunco.simulation.packs.writing import write_pack
from lunco.simulation.provenance.manifest import manifest
from lunco.viewer.overrides import save_overrides
from tests.helpers import MODELS, ROOT, material, prim, program, shaded, trace, usda, wire, write
from tests.processes import python
from tests.simulation.scattered import OPTIONS, SHADER, scatter

VERSION_1 = Path(__file__).with_name("version1.lunco")
WATCHED = ["/Sum.outputs:y", "/Dropped.outputs:position_y", "/Parts/Sum.outputs:y", "/Plant/F.outputs:y"]
GIVEN = {**OPTIONS, "dt": 0.01, "values": {"/Parts/Sum.inputs:u": 3}, "variants": ["kind=clock"]}
HUE = "fn tint() -> f32 { return 1.0; }"
OTHER = material("Other", "other.wgsl").replace("</", "</Choice/")
CHOICE = prim(
    "Scope",
    "Choice",
    'variantSet "kind" = {',
    '"none" {\n}',
    '"clock" {\n' + program("Model", "Clock.mo") + "}",
    '"gain" {\n' + program("Model", "../shared/Gain.mo") + OTHER + shaded("Box", look="Choice/Other") + "}",
    "}",
    meta='variants = {string kind = "none"}\nprepend variantSets = "kind"',
)


def series(stage, **options):
    with lunco.open(stage, **options) as sim:
        return trace(sim, WATCHED, 1.0)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A pack whose originals are gone, and what they gave."""
    home = tmp_path_factory.mktemp("packed")
    found = {"pack": home / "twin.lunco"}
    (home / "here").mkdir()
    with chdir(home / "here"):
        write({"twin/Clock.mo": MODELS["Clock.mo"], "shared/Gain.mo": MODELS["Gain.mo"]})
        write({"twin/other.wgsl": SHADER.replace("tint.wgsl", "hue.wgsl"), "shared/hue.wgsl": HUE})
        stage = scatter(CHOICE)
        found |= {"series": series(stage, **GIVEN), "manifest": manifest(twin := assemble(stage, **GIVEN))}
        assert write_pack(twin, found["pack"]) == []
        os.utime(stage, (0, 0))
        with chdir("lib"):
            write_pack(assemble(f"../{stage}", **GIVEN | {"layers": ["../over.usda"], "libraries": ["."]}), "2.lunco")
        found["same"] = Path("lib/2.lunco").read_bytes() == found["pack"].read_bytes()
        with lunco.open(stage, **GIVEN) as sim:
            found["picture"] = sim.render((32, 32))
    shutil.rmtree(home / "here")
    return found


def altered(pack, change, name="other.lunco"):
    """A copy, after `change` has had its entries and its index."""
    with zipfile.ZipFile(pack) as archive:
        entries = {each: archive.read(each) for each in archive.namelist()}
    index = json.loads(entries.pop("pack.json"))
    change(entries, index)
    with zipfile.ZipFile(name, "w") as archive:
        for each, data in {"pack.json": json.dumps(index), **entries}.items():
            archive.writestr(each, data)
    return name


def resealed(entries, index):
    index["entries"] = {name: hashlib.sha256(data).hexdigest() for name, data in entries.items()}


def bare(*arguments):
    """The command on a machine with no compiler, and a cache that is empty at first."""
    return python("-m", "lunco", *arguments, CC="no-compiler", LUNCO_CACHE=Path("cache").resolve())


def isolated(twin):
    return {each.name: each.hosting.isolated for each in twin.participants if isinstance(each, Program)}


def test_it_runs_to_the_bit_with_no_compiler_and_leaves_no_binary_for_other_stages(made):
    record = [word for address in WATCHED for word in ("--record", address)]
    with ThreadPoolExecutor(2) as pool:  # both unpack it at once
        trusted, refused = pool.map(lambda trust: bare("run", made["pack"], *record, *trust), (["--trust-fmus"], []))
    assert trusted.returncode == 0, trusted.stderr
    header, *rows = (line.split(",") for line in trusted.stdout.splitlines())
    columns = dict(zip(header, np.array(rows, float).T, strict=True))
    assert np.array_equal([columns[each] for each in ("time", *WATCHED)], made["series"])
    assert columns["/Parts/Sum.outputs:y"][-1] == pytest.approx(3)
    assert [file for file in Path("cache").rglob(f"*{library_suffix()}") if "archives" not in file.parts] == []
    assert refused.returncode == 2
    assert "--trust-fmus" in refused.stderr
    assert "pip install ziglang" in refused.stderr


def test_without_trust_its_fmus_run_in_workers_and_nothing_is_translated(made, monkeypatch):
    monkeypatch.setattr("lunco.fmi.loader.translate_with", None)
    assert set(isolated(assemble(made["pack"])).values()) == {True}
    assert set(isolated(assemble(made["pack"], trust_fmus=True)).values()) == {False}
    assert np.array_equal(series(made["pack"]), made["series"])


def test_it_is_reproducible_and_has_the_same_manifest_and_picture(made):
    assert made["same"]
    twin = assemble(made["pack"])
    assert list(twin.stage.diagnostics) == []
    found = manifest(twin)
    assert found["pack"]["sha256"] == hashlib.sha256(made["pack"].read_bytes()).hexdigest()
    assert found | {"pack": None} == made["manifest"]
    with lunco.open(made["pack"]) as sim:
        assert np.array_equal(sim.render((32, 32)), made["picture"])


def test_the_callers_options_come_on_top_and_other_variants_are_there(made, monkeypatch):
    write({"mine.usda": usda(prim("over", "Sum", "double inputs:x0 = 7"))})
    options = {"dt": 0.5, "values": {"/Parts/Sum.inputs:u": 1}, "layers": ["mine.usda"], "variants": ["kind=gain"]}
    write_pack(assemble(made["pack"], **options), "repacked.lunco")
    monkeypatch.setattr("lunco.fmi.loader.translate_with", None)
    for pack, given in ((made["pack"], options), ("repacked.lunco", {})):
        with lunco.open(pack, **given) as sim:
            assert (sim.read("/Sum.outputs:y"), sim.read("/Choice/Model.outputs:y")) == (7, 2)
            sim.step(2)
            assert sim.read("/Parts/Sum.outputs:y") == pytest.approx(1)
            assert "../shared/hue.wgsl" in manifest(sim._twin)["inputs"]


def test_a_library_of_the_callers_is_not_hidden_by_a_packed_fmu(made):
    write({"new/Parts/package.mo": "package Parts model Slope output Real y = 9; end Slope; end Parts;"})
    with lunco.open(made["pack"], libraries=["new"]) as sim:
        assert sim.read("/Ramp.outputs:y") == 9
        assert "since --library may change them" in str(sim.diagnostics[0])


def test_another_platform_builds_from_the_sources_and_says_so(made):
    def port(entries, index):
        entries |= {name: b"not for here" for name in entries if name.startswith(("fmus/", "routines/"))}
        resealed(entries, index)
        index["platform"] = "sparc-solaris"

    twin = assemble(pack := altered(made["pack"], port))
    assert "other.lunco: was made for sparc-solaris" in "".join(map(str, twin.stage.diagnostics))
    assert not isolated(twin)["/Sum"]
    assert np.array_equal(series(pack), made["series"])


def test_other_routines_are_reported(made):
    twin = assemble(altered(made["pack"], lambda _, index: index.update(routines="0")))
    assert "routines differ" in "".join(map(str, twin.stage.diagnostics))


def test_every_routine_can_be_packed():
    rigid = {file for source in rigid_sources() for file in (list(source.glob("*.c")) or [source])}
    others = {file.relative_to(ROOT / "lunco") for file in set((ROOT / "lunco").rglob("*.c")) - rigid}
    apart = {file.as_posix() for file in others if file.parts[:2] not in (("fmi", "host"), ("modelica", "runtime"))}
    assert apart == {
        "graph/crew.c",
        "graph/kernel.c",
        "graph/profile.c",
        "simulation/participants/allocation.c",
        "simulation/participants/events.c",
    }


def test_version_1_opens_and_keeps_its_own_copy_of_the_shipped_library():
    with lunco.open(VERSION_1) as sim:
        sim.run(1.0)
        assert (sim.dt, sim.read("/Lag.outputs:y")) == (0.125, pytest.approx(3 * (1 - np.exp(-1)), 1e-5))
        assert "lunco://fmus/LunCo/Control/Lag.mo" in manifest(sim._twin)["inputs"]

    def double(entries, index):
        name = "library/fmus/LunCo/Control/Lag.mo"
        entries[name] = entries[name].replace(b"u - y", b"2*u - y")
        resealed(entries, index)

    with lunco.open(altered(VERSION_1, double)) as sim:
        sim.run(1.0)
        assert sim.read("/Lag.outputs:y") == pytest.approx(6 * (1 - np.exp(-1)), 1e-5)


def test_luncos_own_shaders_keep_the_library_of_their_release(made):
    def age(entries, index):
        entries["library/wgsl/pbr_lit.wgsl"] = b"// It had none of today's functions.\n"
        resealed(entries, index)

    with lunco.open(altered(made["pack"], age)) as sim:
        assert np.array_equal(sim.render((32, 32)), made["picture"])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda entries, _: entries.update({"../out": b""}), "has an entry outside its own folder"),
        (lambda entries, _: entries.update({"files/stage.usda": b"#usda 1.0"}), "'files/stage.usda' has been changed"),
        (lambda entries, _: entries.pop("files/stage.usda"), "'files/stage.usda' is missing"),
        (lambda entries, _: entries.update({"files/more": b""}), "'files/more' is not listed"),
        (lambda entries, _: entries.update({"pack.json": b"{"}), "is damaged"),
        (lambda _, index: index.update(stage="../stage.usda"), "which is outside the pack"),
        (lambda _, index: index.update(format=2), "is a pack of format 2, and this lunco reads up to 1"),
        (lambda _, index: index.update(fmus=[3]), "is damaged"),
        (lambda _, index: index.pop("assets"), "pack.json lacks 'assets'"),
    ],
)
def test_damage_is_refused(cli, change, said):
    outcome = cli("check", altered(VERSION_1, change))
    assert outcome.status == 2
    assert outcome.err.startswith("error: other.lunco: ")
    assert said in outcome.err


def test_what_is_cut_short_too_large_or_no_pack_is_refused(cli, monkeypatch):
    Path("short.lunco").write_bytes(VERSION_1.read_bytes()[:-100])
    assert "short.lunco: cannot be unpacked" in cli("check", "short.lunco").err
    zipfile.ZipFile("empty.lunco", "w").close()
    assert "empty.lunco: is not a pack" in cli("check", "empty.lunco").err
    assert "absent.lunco: no such file" in cli("check", "absent.lunco").err
    monkeypatch.setattr("lunco.fmi.archive._MAX_BYTES", 100)
    assert "and the limit is" in cli("check", altered(VERSION_1, lambda _, index: index.update(more=1))).err


def test_errors_name_files_as_they_are_in_the_pack(cli):
    def miswire(entries, index):
        entries["files/stage.usda"] = usda(prim("Scope", "A", wire("u", "/Nowhere.outputs:y"))).encode()
        resealed(entries, index)

    outcome = cli("check", altered(VERSION_1, miswire))
    assert f"{Path('other.lunco/files/stage.usda')}:11: /A.inputs:u" in outcome.err
    assert os.environ["LUNCO_CACHE"] not in outcome.err + outcome.out


def test_the_viewer_saves_nothing_into_the_unpacked_copy():
    twin = assemble(VERSION_1)
    for file in (twin.recipe.pack.stage, twin.recipe.pack.folder / "new.usda"):
        with pytest.raises(lunco.InputError, match="is inside the pack"):
            save_overrides(twin, {"/Lag.inputs:u": 1.0}, file, ())


def test_the_command_and_what_it_refuses(stage, cli):
    broken = 'variantSet "kind" = {\n"bad" {\n' + program("Model", "Absent.mo") + "}\n}"
    file = stage(program("Clock", "Clock.mo") + prim("Scope", "A", broken, meta='variantSets = "kind"'))
    outcome = cli("pack", file, "-o", "out/twin.lunco")
    assert (outcome.status, PLATFORM in outcome.out) == (0, True)
    assert "--variant /A{kind=bad}: may not run from the pack" in outcome.err
    assert "only .lunco" in cli("pack", file, "-o", "twin.zip").err
    assert cli("pack", file, "--variant", "kind=bad", "-o", "out/bad.lunco").status == 2
    assert [each.name for each in Path("out").iterdir()] == ["twin.lunco"]
    with pytest.raises(lunco.InputError, match="in memory cannot be packed"):
        write_pack(assemble(Usd.Stage.Open(file)), "memory.lunco")
    twin = assemble(file)
    Path("Clock.mo").write_text("model Clock end Clock;")
    with pytest.raises(lunco.InputError, match=r"Clock\.mo: has changed since"):
        write_pack(twin, "stale.lunco")


@pytest.mark.parametrize("rooted", [False, True])
def test_value_clips_are_packed_unless_usd_would_look_outside(stage, rooted):
    clip = usda(prim("over", "Sum", "double inputs:u.timeSamples = {0: 4, 24: 4}"))
    path = Path("clip.usda").absolute().as_posix() if rooted else "./clip.usda"
    clips = f'asset[] assetPaths = [@{path}@]\nstring primPath = "/Sum"\ndouble2[] active = [(0, 0)]'
    model = program("Sum", "Sum.mo", "double inputs:u").replace(
        "\n\n)", f"\nclips = {{dictionary default = {{{clips}}}}}\n)"
    )
    twin = assemble(stage(model, {"clip.usda": clip}))
    assert "clip.usda" in manifest(twin)["inputs"]
    if rooted:
        with pytest.raises(lunco.InputError, match=r"clip\.usda: cannot be packed"):
            write_pack(twin, "twin.lunco")
        return
    write_pack(twin, "twin.lunco")
    Path("clip.usda").unlink()
    with lunco.open("twin.lunco") as sim:
        sim.run(1.0)
        assert sim.read("/Sum.outputs:y") == pytest.approx(4)


def test_an_fmu_of_sources_is_packed_built(stage, cli):
    file = stage(program("S", "Bare.fmu", "double inputs:u = 3"), endTimeCode=48)
    assert cli("fmu", "build", "Sum.mo", "-o", "Full.fmu").status == 0
    with zipfile.ZipFile("Full.fmu") as full, zipfile.ZipFile("Bare.fmu", "w") as sources:
        for name in (name for name in full.namelist() if not name.startswith("binaries")):
            sources.writestr(name, full.read(name))
    write_pack(assemble(file), "twin.lunco")
    done = bare("ports", "twin.lunco", "--at", 2, "--json", "--trust-fmus")
    assert json.loads(done.stdout)["ports"]["/S.outputs:y"]["value"] == pytest.approx(6), done.stderr


def test_links_become_files():
    write({"far/Kit/package.mo": "package Kit model Slope output Real y = 0.5*time; end Slope; end Kit;"})
    write({"far/part.usda": usda(program("Sum", "Sum.mo")), "far/Sum.mo": MODELS["Sum.mo"]})
    ramp = {"my twin é/Ramp.mo": "model Ramp extends Kit.Slope; end Ramp;"}
    write(ramp | {"my twin é/a.usda": usda(program("Ramp", "Ramp.mo"), subLayers="[@parts/part.usda@]")})
    Path("my twin é/Kit").symlink_to("../far/Kit")
    Path("my twin é/parts").symlink_to("../far")
    write_pack(assemble("my twin é/a.usda"), "twin.lunco")
    for folder in ("far", "my twin é"):
        shutil.rmtree(folder)
    with lunco.open(altered("twin.lunco", lambda _, index: index.update(platform="other"))) as sim:
        sim.run(1.0)
        assert (sim.read("/Ramp.outputs:y"), sim.read("/Sum.outputs:y")) == (0.5, 0)
