"""What a sweep gives, what it refuses, and how it resumes."""

import io
import json
import shlex
from pathlib import Path

import pytest
from scipy import stats

from lunco.sweep.case import run_case
from lunco.sweep.journal import read_journal
from lunco.sweep.plan import Plan
from lunco.sweep.spec import read_sweep
from lunco.sweep.table import write_table
from tests.helpers import ROOT, body, prim, program, usda, wire
from tests.sweep.common import BALL, GAIN, U, column, numbers, table, toml
from tests.test_docs import blocks

pytestmark = pytest.mark.usefixtures("ran")
SAMPLES = "[samples]\ncount = 8\nseed = 1\n"
JOURNAL = Path("evidence/s/journal.jsonl")


def summary():
    return json.loads(Path("evidence/s/summary.json").read_text())


def test_a_grid_gives_metrics_verdicts_and_margins_but_no_interval(stage, cli):
    stage(GAIN)
    metrics = "\n".join(f'{name} = {{ {name} = "/C.outputs:y" }}' for name in ("min", "max", "mean", "final"))
    text = f'[vary.k]\naddress = "/G.inputs:k"\ngrid = [1, 2]\n[vary.u]\n{U}\ngrid = [2, 3]\n[metrics]\n{metrics}'
    done = cli("sweep", toml(text + '\nearly = { value = "/C.outputs:y", at = 0.25 }'))
    assert done.status == 1 and done.out.endswith("3 of 4 cases passed: 75.0%\n") and summary()["interval"] is None
    assert column("verdict") == column("/Low verdict") == ["PASS", "PASS", "PASS", "FAIL"]
    assert numbers("/Low margin") == [5 - k * u for k in (1, 2) for u in (2, 3)]
    found = [numbers(name)[0] for name in ("min", "max", "mean", "final", "early")]
    assert found == pytest.approx([0, 1, 0.5, 1, 0.25])


def test_attributes_reach_the_solver_and_a_case_can_be_opened_by_itself(stage, cli):
    stage(GAIN + BALL)
    text = f"""[set]\n"/Ball.physics:velocity[2]" = 7\n{SAMPLES.replace("8", "2")}
        [vary.up]\naddress = "/Ball.physics:velocity[1]"\nuniform = {{min = 3, max = 9}}
        [vary.u]\n{U}\nuniform = {{min = 0, max = 1}}
        [metrics]""" + "".join(f'\nv{n} = {{ final = "/Ball.outputs:velocity[{n}]" }}' for n in range(3))
    assert cli("sweep", toml(text)).status == 0
    assert numbers("v1") == pytest.approx([up - 2 for up in numbers("up")])
    assert numbers("v0") + numbers("v2") == pytest.approx([1, 1, 7, 7])
    again = cli("sweep", "s.toml", "--case", 1).out
    assert "It is the same as its row" in again
    command = [word.replace("--until", "--at") for word in shlex.split(again.splitlines()[-1])[2:]]
    ports = json.loads(cli("ports", *command, "--json").out)["ports"]
    assert ports["/Ball.outputs:velocity_y"]["value"] == numbers("v1")[1]
    assert ports["/G.outputs:y"]["value"] == 2 * numbers("u")[1]


def test_variants_and_fault_layers_and_text_that_looks_like_a_formula(stage, cli):
    sizes = 'variantSet "size" = {\n"small" {\ndouble inputs:k = 1\n}\n"large" {\ndouble inputs:k = 3\n}\n}'
    fault = usda(prim("over", "G", "double inputs:u = 10"))
    stage(
        GAIN.replace("@Gain.mo@", f"@Gain.mo@\n{sizes}").replace("prepend", 'variantSets = "size"\nprepend', 1),
        {"=stuck.usda": fault},
    )
    text = """[vary.size]\nvariant = "/G{size}"\ngrid = ["small", "large"]
        [vary."=1+1"]\nlayer = true\ngrid = ["none", "=stuck.usda"]\n[metrics]\ny = { final = "/G.outputs:y" }"""
    cli("sweep", toml(text))
    assert numbers("y") == [1, 10, 3, 30] and column("'=1+1") == ["none", "'=stuck.usda"] * 2
    twins = json.loads(Path("evidence/s/manifest.json").read_text())["twins"]
    assert ["=stuck.usda" in twin["inputs"] for twin in twins] == [False, True] * 2
    done = cli("sweep", toml(text.replace('"large"', '"lrage"')))
    assert done.status == 2 and "s.toml:3: vary.size: /G has no variant 'lrage'" in done.err and "large" in done.err


def test_only_a_pass_is_a_pass(stage, cli):
    model = 'model M input Real u; output Real y = time; equation assert(u < 2 or time < 0.5, "too much");'
    model += ' when u > 0.5 and u < 2 and time > 0.5 then terminate("done"); end when; end M;'
    low = prim("LunCoRequirement", "Low", wire("value", "/G.outputs:y"), "double lunco:max = 5\ndouble lunco:until = 1")
    stage(program("G", "M.mo") + low + BALL, {"M.mo": model})
    text = f"""[vary.mass]\naddress = "/Ball.physics:mass"\ngrid = [1, -1]\n[vary.u]\n{U}\ngrid = [0, 1, 2]
        [metrics]\ny = {{ value = "/G.outputs:y", at = 1 }}"""
    assert cli("sweep", toml(text)).status == 1
    assert column("verdict") == ["PASS", "UNVERIFIED", "FAULT", *["REFUSED"] * 3] and summary()["passed"] == 1
    assert column("y")[1:] == [""] * 5
    assert "too much" in column("detail")[2] and "physics:mass" in column("detail")[3]
    assert str(Path.cwd()) not in str(table())


def test_random_samples_have_an_interval_and_with_a_grid_one_at_each_point(stage, cli):
    stage(GAIN)
    random = f"{SAMPLES}[vary.u]\n{U}\nuniform = {{min = 0, max = 5}}\n"
    assert "95% interval" in cli("sweep", toml(random)).out
    passed = sum(u <= 2.5 for u in numbers("u"))
    assert 0 < passed < 8 and summary()["interval"] == pytest.approx(stats.binomtest(passed, 8).proportion_ci())
    cli("sweep", toml(random + '[vary.k]\naddress = "/G.inputs:k"\ngrid = [0, 1e9]'), "--restart")
    assert summary()["interval"] is None and [point["passed"] for point in summary()["points"]] == [8, 0]
    assert summary()["points"][0]["interval"] == pytest.approx([0.025 ** (1 / 8), 1])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[vary.u", "s.toml:3: TOML syntax error"),
        ("", "varies nothing"),
        (f"[vary.u]\n{U}\ngird = [1]", "s.toml:5: vary.u.gird: is not a known key\n    Nearest valid names: grid"),
        (f"[vary.u]\n{U}\ngrid = [nan]", "s.toml:5: vary.u.grid: nan is not a finite number"),
        (f"[vary.u]\n{U}\ngrid = [1, 'x']", "s.toml:3: vary.u: /G.inputs:u: 'x' is not a number"),
        (f"[vary.u]\n{U}\nchoice = [1]", "there is no [samples]"),
        (f"{SAMPLES}[vary.u]\n{U}\ngrid = [1]", "no parameter is random"),
        (f"{SAMPLES}[vary.u]\n{U}\nnormal = {{mean = 1, sd = 0}}", "s.toml:8: vary.u.normal.sd: 0 is too small"),
        (f"{SAMPLES}[vary.u]\n{U}\nchoice = [1, 2]\nweights = [1]", "do not fit the choice"),
        (f"[vary.verdict]\n{U}\ngrid = [1]", "cannot name a column"),
        (f"[vary.a]\n{U}\ngrid = [1]\n[vary.b]\n{U}\ngrid = [1]", "vary.a sets /G.inputs:u too"),
        ('[vary.u]\naddress = "/G.inputs:uu"\ngrid = [1]', "s.toml:3: vary.u: there is no port /G.inputs:uu"),
        ('[vary.u]\naddress = "/G.outputs:y"\ngrid = [1]', "is an output"),
        ('[vary.u]\naddress = "/Ball.physics:velocty"\ngrid = [1]', "Nearest valid names: physics:velocity"),
        ('[vary.u]\naddress = "/Ball.physics:velocity"\ngrid = [1]', "1 is not 3 numbers"),
        ('[vary.u]\naddress = "/Ball.physics:velocity[3]"\ngrid = [1]', "has no number [3]"),
        ('[vary.f]\nlayer = true\ngrid = ["gone.usda"]', "s.toml:5: vary.f.grid: there is no file"),
        (
            f'[vary.u]\n{U}\ngrid = [1]\n[metrics]\ny = {{max = "/G.outputs:z"}}',
            "s.toml:7: metrics.y: there is no port",
        ),
        (f'[vary.u]\n{U}\ngrid = [1]\n[metrics]\ny = {{max = "/Ball.outputs:velocity"}}', "has a width of 3"),
        (f'[vary.u]\n{U}\ngrid = [1]\n[metrics]\ny = {{value = "/G.outputs:y", at = 2}}', "a case ends at 1 s"),
    ],
)
def test_bad_files_are_refused_before_any_case_runs(stage, cli, ran, text, said):
    stage(GAIN + BALL)
    done = cli("sweep", toml(text))
    assert done.status == 2 and said in done.err and not ran


def test_a_draw_outside_a_ports_range_is_found_beforehand(stage, cli, ran):
    stage(program("G", "M.mo"), {"M.mo": "model M input Real u(min = 0) = 1; output Real y = u; end M;"})
    done = cli("sweep", toml(f"[samples]\ncount = 500\nseed = 1\n[vary.u]\n{U}\nnormal = {{mean = 2, sd = 1}}"))
    assert "/G.inputs:u: cannot be -" in done.err and "takes `min` and `max`" in done.err and not ran


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(stage, encoding):
    stage("")
    file = Path(toml(f'[vary."größe"]\n{U}\ngrid = [4]'))
    file.write_text(file.read_text("utf-8"), encoding, newline="\r\n")
    assert read_sweep(file).case(0) == {"größe": 4}


@pytest.fixture
def finished(stage, cli, ran):
    stage(GAIN)
    assert cli("sweep", toml(f"[vary.u]\n{U}\ngrid = [0, 1, 2]")).status == 0
    ran.clear()


def test_a_torn_journal_resumes(finished, cli, ran):
    whole, lines = Path("evidence/s/results.csv").read_bytes(), JOURNAL.read_bytes().splitlines(keepends=True)
    JOURNAL.write_bytes(b"".join(lines[:2]) + lines[2][:20])
    assert cli("sweep", "s.toml").status == 0 and ran == [1, 0]
    assert Path("evidence/s/results.csv").read_bytes() == whole and JOURNAL.read_bytes() == b"".join(lines)


@pytest.mark.parametrize(("file", "name"), [("Gain.mo",) * 2, ("stage.usda",) * 2, ("s.toml", "the sweep's file")])
def test_results_of_other_inputs_are_not_mixed_in(finished, cli, ran, file, name):
    Path(file).write_text(Path(file).read_text().replace("= 5", "= 6").replace("k*u", "u*k").replace("[0,", "[-1,"))
    done = cli("sweep", "s.toml")
    assert done.status == 2 and f"before a change to {name}\n" in done.err and not ran
    assert cli("sweep", "s.toml", "--restart").status == 0 and len(ran) == 3


def test_an_edit_during_the_sweep_stops_it(finished, cli, monkeypatch):
    def edit(self, number, task=Plan.task):
        Path("stage.usda").write_text(Path("stage.usda").read_text() + "\n")
        return task(self, number)

    monkeypatch.setattr(Plan, "task", edit)
    assert "stage.usda: was changed while the sweep ran" in cli("sweep", "s.toml", "--restart").err
    assert not read_journal(JOURNAL).rows and not Path("evidence/s/results.csv").exists()


def test_a_later_format_is_refused(finished, cli):
    JOURNAL.write_text('{"format": 2}\n')
    assert "has format 2, and this lunco reads up to 1" in cli("sweep", "s.toml").err


def test_a_journal_of_format_1_gives_its_table():
    write_table(read_journal(Path(__file__).with_name("journal_1.jsonl")), stream := io.StringIO())
    assert stream.getvalue().splitlines() == [
        "case,u,y,verdict,/Low verdict,/Low margin,detail",
        "0,2,4.0,PASS,PASS,1.0,",
        "1,3,6.0,FAIL,FAIL,-1.0,/Low: always at most 5: worst 6 at t = 0 s",
        "2,4,,CRASH,,,its process was ended by SIGSEGV",
    ]


def test_the_manuals_file():
    Path("s.toml").write_text(blocks("docs/evidence/sweeps.md", "toml")[0])
    assert read_sweep(Path("s.toml")).count == 100


def test_the_landing_dispersion_fails_where_the_engines_cannot_brake(tmp_path):
    plan = Plan(read_sweep(ROOT / "stages/dispersion/landing.toml"), trust_fmus=False)
    cases = list(map(plan.sweep.case, range(plan.sweep.count)))
    feeds = [0.78 if "clogged" in case["fault"] else 1 for case in cases]
    braking = [4 * c["thrust"] * feed / (c["dry_mass"] + 60) - 1.62 for c, feed in zip(cases, feeds, strict=True)]
    assert len(cases) == 200 and min(braking) < 1.5 < max(braking)  # what the guidance asks for
    weak, strong = (run_case(plan.task(braking.index(pick(braking))), tmp_path) for pick in (min, max))
    assert strong["verdict"] == "PASS" and weak["verdict"] == "FAIL"
    assert weak["requirements"]["/Requirements/SoftTouchdown"] == ["FAIL", 9000 - weak["metrics"]["leg_load"]]


def test_an_attribute_that_a_wire_replaces_is_refused(stage, cli):
    stage(
        GAIN + body("Sphere", "Ball", "float physics:mass = 1", wire("mass", "/G.outputs:y"), apis=["PhysicsMassAPI"])
    )
    done = cli("sweep", toml('[vary.mass]\naddress = "/Ball.physics:mass"\ngrid = [1, 2]'))
    assert done.status == 2 and "is replaced by the wire to /Ball.inputs:mass" in done.err
