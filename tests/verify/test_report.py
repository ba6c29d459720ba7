"""The page, the JSON and the JUnit file, read back with lxml."""

import base64
import hashlib
import io
import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lxml import etree, html
from PIL import Image

from lunco.simulation import Requirement, assemble
from lunco.verify import Status, Verdict, judge, studio
from lunco.verify.page import report_page
from lunco.verify.page.chart import charts, decimated
from tests.helpers import RED, material, prim, program, shaded, wire
from tests.verify.test_verdicts import CLOCK, requirement

VERSION_1 = Path(__file__).with_name("verdicts-1.json")
LAMP = CLOCK + material("Look", "red.wgsl") + shaded("Lamp", wire("level", "/C.outputs:y"))


@pytest.fixture(autouse=True)
def _small_pictures(monkeypatch):
    monkeypatch.setattr(studio, "CLOSE_UP", (48, 36))
    monkeypatch.setattr(studio, "WIDE", (64, 36))


def bound(name, *lines, meta=""):
    return prim("LunCoRequirement", name, wire("value", "/C.outputs:y"), *lines, meta=meta)


def page(folder="out"):
    return html.parse(f"{folder}/report.html").getroot()


def words(element):
    return " ".join(element.text_content().split())


def outcomes():
    cases = etree.parse("out/junit.xml").iter("testcase")
    return {(case.get("classname"), case.get("name")): case[0].tag for case in cases}


def test_failures_come_first_and_each_file_tells_the_same(stage, cli):
    prims = bound("A", "double lunco:max = 3") + bound("B", "double lunco:max = 3", "double lunco:from = 9")
    prims += bound("Z", "double lunco:max = 3", "double lunco:factor:value = 2", meta='doc = "Not late."')
    prims += prim("LunCoEvent", "Half", wire("trigger", "/C.outputs:y"))
    assert cli("verify", stage(CLOCK + prims), "--until", 2, "-o", "out").status == 1
    root = page()
    assert words(root.find_class("verdict")[0]).startswith("FAIL Of 3 checks: 1 passed, 1 failed, 1 without evidence.")
    assert [words(each) for each in root.iter("h3")] == ["FAIL /Z", "UNVERIFIED /B", "PASS /A"]
    failed = words(root.find(".//article"))
    for fact in ("Not late.", "at most 3", "the whole run", "/C.outputs:y (× 2)", "Worst4, at 2 s", "Margin-1"):
        assert fact in failed
    assert "Half" in words(root.get_element_by_id("events")) and "Clock.mo" in words(root.get_element_by_id("graph"))
    assert hashlib.sha256(Path("Clock.mo").read_bytes()).hexdigest() in words(root.get_element_by_id("manifest"))
    assert outcomes() == {
        ("stage.requirement", "/A: holds"): "system-out",
        ("stage.requirement", "/B: holds"): "error",
        ("stage.requirement", "/Z: holds"): "failure",
    }
    suite = etree.parse("out/junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    report, old = json.loads(Path("out/verdicts.json").read_text()), json.loads(VERSION_1.read_text())
    assert [check["margin"] for check in report["checks"]] == pytest.approx([1, None, -1])
    assert report.keys() >= old.keys() and report["checks"][0].keys() >= old["checks"][0].keys()

    shutil.rmtree("out")
    assert cli(*shlex.split(root.get_element_by_id("reproduce").findtext("pre"))[1:]).status == 1
    assert json.loads(Path("out/verdicts.json").read_text()) == report


def test_the_page_holds_its_pictures_and_loads_nothing(stage, cli):
    assert cli("verify", stage(LAMP, {"red.wgsl": RED}), "--until", 1, "-o", "out").status == 0
    root = page()
    policy = root.xpath("//meta[@http-equiv='Content-Security-Policy']/@content")[0]
    digest = base64.b64encode(hashlib.sha256(root.findtext(".//style").encode()).digest()).decode()
    assert "default-src 'none'" in policy and f"style-src 'sha256-{digest}'" in policy
    assert not root.xpath("//script | //link | //@style | //@src[not(starts-with(., 'data:'))]")
    for link in root.xpath("//@href"):
        assert root.xpath(f"//*[@id='{link[1:]}']") if link[0] == "#" else Path("out", link).is_file()
    card = root.get_element_by_id("visual").find("article")
    assert "← /C.outputs:y" in words(card)
    picture = Image.open(io.BytesIO(base64.b64decode(card.find(".//img").get("src").partition(",")[2])))
    idle, powered = np.hsplit(np.asarray(picture)[..., 0], 2)
    assert idle.max() < 50 and powered.max() > 200


def test_text_from_the_stage_stays_text(stage, cli):
    markup = "</title></svg>]]><i id=x>&amp;{{ 1 }}"
    text = f'"{markup}\\x01\\x1b é"'
    prims = bound("R", "double lunco:max = 3", meta=f"doc = {text}")
    prims += prim("LunCoEvent", "E", wire("trigger", "/C.outputs:y"), f"string lunco:event:name = {text}")
    script = f"def scenario(sim):\n    for holds in (0, 1): sim.check({text}, holds, {text} + '\\0\\ufffe')"
    name = "<i id=x>&'\"\x01.usda"
    Path(stage(CLOCK + prims, {"<i id=x>.py": script}, doc=text)).rename(name)
    assert cli("verify", name, "--scenario", "<i id=x>.py", "--until", 1, "-o", "out").status == 1
    root, shown = page(), f"{markup}\\x01\\x1b é"
    assert not root.xpath("//*[@id='x']") and root.findtext(".//h1") == name.replace("\x01", "\\x01")
    for part in (root.find(".//header"), *map(root.get_element_by_id, ("requirement", "scenario", "events"))):
        assert shown in part.text_content()
    assert "<i id=x>&'" in words(root.get_element_by_id("graph"))
    assert [title for _, title in outcomes()] == [shown, f"{shown} (2)", "/R: holds"]


@pytest.mark.parametrize(
    ("model", "status", "why", "tags"),
    [
        ("output Real y = log(0.505 - time);", "FAIL", "/M", ["failure", "error"]),
        ("output Real y = log(-time);", "FAIL", "No time was simulated", ["failure", "error"]),
        ("output Real y; Real z; equation y = z;", "UNVERIFIED", "did not compile", ["error", "error"]),
        (None, "UNVERIFIED", "nothing to check", ["error"]),
    ],
)
def test_a_run_that_shows_little_still_has_a_report(stage, cli, model, status, why, tags):
    prims = program("M", "M.mo") + requirement("/M.outputs:y", max=0) if model else ""
    cli("verify", stage(prims, {"M.mo": f"model M {model} end M;"}), "-o", "out")
    top = words(page().find_class("verdict")[0])
    assert top.startswith(status) and why in top and list(outcomes().values()) == tags


def test_an_index_links_the_levels_and_a_later_run_removes_them(stage, cli):
    choices = '"loose" {\ndouble lunco:max = 3\n}\n"tight" {\ndouble lunco:max = 0.5\n}'
    path = stage(CLOCK + bound("R", f'variantSet "limit" = {{\n{choices}\n}}', meta='variantSets = "limit"'))
    assert cli("verify", path, "--variant", "limit=*", "--until", 1, "-o", "out").status == 1
    assert [words(each) for each in page().iter("h3")] == ["FAIL tight", "PASS loose"]
    assert all(Path("out", link.partition("#")[0]).is_file() for link in page().xpath("//@href"))
    assert "PASS +2 FAIL -0.5" in words(page().find(".//table"))
    assert [group for group, _ in outcomes()] == ["stage.loose.requirement", "stage.tight.requirement"]
    assert list(Path("out").rglob("*.xml")) == [Path("out/junit.xml")]
    Path("out/tight/notes.txt").touch()
    assert cli("verify", path, "--variant", "limit=loose", "--until", 1, "-o", "out").status == 0
    assert not Path("out/loose").exists() and [file.name for file in Path("out/tight").iterdir()] == ["notes.txt"]


def test_a_refused_run_leaves_no_old_pass_and_keeps_the_users_files(stage, cli):
    assert cli("verify", stage(LAMP, {"red.wgsl": RED}), "--until", 1, "-o", "out").status == 0
    shutil.copy("out/end.png", "out/mine.png")
    shutil.copy(VERSION_1, "out/verdicts.json")  # which lists none of those pictures
    Path("out/old.png").touch()
    assert cli("verify", stage(requirement()), "-o", "out").status == 2
    assert [file.name for file in Path("out").iterdir()] == ["mine.png"]


def test_a_newer_format_is_refused_and_kept(stage, cli):
    Path("verdicts.json").write_text('{"format": 2}')
    done = cli("verify", stage(""), "-o", ".")
    assert done.status == 2 and "format 2" in done.err and Path("verdicts.json").exists()


def test_a_numerical_error_stands_beside_its_margin(stage):
    report = judge(twin := assemble(stage(CLOCK + requirement(max=3))), until=1)
    report = replace(report, verdicts=(replace(report.verdicts[0], error=0.25),))
    assert "+2 ± 0.25" in report_page(report, twin, ["lunco"])


@pytest.mark.parametrize("count", [1, 2, 501, 1_000_003])
def test_decimation_loses_no_spike(count):
    series = np.zeros(count)
    spikes = {count - 1, count // 3, count // 3 + (count > 2)}
    series[sorted(spikes)] = [5, -5, 7][: len(spikes)]
    kept = decimated(series)
    assert spikes <= set(kept) and len(kept) <= 1002 and (np.diff(kept) > 0).all()


def chart_of(values, least, most, since=0.0):
    series = np.array(values, float)
    verdict = Verdict("requirement", "/R", "holds", Status.PASS, "", values[-1], len(values) - 1, series=series)
    return charts(Requirement("/R", least, most, since, np.inf, True), verdict, 1.0)


def test_a_plots_line_bounds_and_marks_share_one_scale():
    whole, close = chart_of([900, 500, 100, 1, 3], 0, 4, since=3)
    assert whole.window == (75, 100) and close.window == (0, 100)
    heights, labels = zip(*close.values, strict=True)
    scale = np.poly1d(np.polyfit(heights, list(map(float, labels)), 1))
    drawn = [float(point.split(",")[1]) for point in close.points.split()]
    assert scale([*drawn, close.least, close.most, close.worst[1]]) == pytest.approx([1, 3, 0, 4, 3], abs=0.01)


@pytest.mark.parametrize("values", [[0], [5, 5], [-1.7e308, 1.7e308], [0, 5e-324], [1e9, 1e9 + 1e-3], [1, 1 + 2e-16]])
def test_any_finite_values_have_a_plot_whose_marks_differ(values):
    (chart,) = chart_of(values, -np.inf, max(values))
    labels = [text for _, text in chart.values]
    assert len(set(labels)) == len(labels) >= 2 and 0 < chart.most < 100
