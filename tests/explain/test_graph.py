import itertools
import random
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lunco import explain
from lunco.explain.diagram import Arrow, Box, Diagram, Kind, Row
from lunco.fmi import Program
from lunco.simulation import assemble
from tests.helpers import LANDER, program, wire


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def diagram_of(edges):
    """From (source, sink) pairs of prim numbers. Each has an input of its own."""
    arrows = [Arrow(f"/P{a}.outputs:y", f"/P{b}.inputs:u{n}") for n, (a, b) in enumerate(edges)]
    rows = {f"/P{n}": [] for edge in edges for n in edge}
    for arrow in arrows:
        rows[arrow.prims[1]].append(Row(arrow.sink, "u", "in", "× 2"))
    boxes = [Box(path, Kind.PROGRAM, "", (*own, Row(f"{path}.outputs:y", "y", "out"))) for path, own in rows.items()]
    return Diagram("", tuple(boxes), tuple(arrows))


def assert_sound(layout):
    """Boxes are apart and on the page, and each route joins its two rows without going through a box."""
    rows = {address: (box, y) for box in layout.boxes for address, y in box.rows.items()}

    def hit(x0, y0, x1, y1):
        return [b for b in layout.boxes if b.x < x1 and x0 < b.x + b.width and b.y < y1 and y0 < b.y + b.height]

    for box in layout.boxes:
        assert hit(box.x, box.y, box.x + box.width, box.y + box.height) == [box]
        assert 0 <= box.x <= layout.width - box.width and 0 <= box.y <= layout.height - box.height
        assert len(set(box.rows.values())) == len(box.box.rows)
    for route in layout.routes:
        ends = [rows[route.arrow.source], rows[route.arrow.sink]]
        (source, y0), (sink, y1) = sorted(ends, key=lambda end: end[0].x) if route.arrow.physical else ends
        assert (route.strokes[0][0], route.strokes[-1][-1]) == ((source.x + source.width, y0), (sink.x, y1))
        for stroke in route.strokes:
            for (x0, y0), (x1, y1) in itertools.pairwise(stroke):
                assert not hit(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


def test_the_lander_shows_every_wire_and_loads_no_binary(cli, monkeypatch):
    monkeypatch.setattr(Program, "start", None)
    assert cli("graph", LANDER, "-o", "out/lander.svg").status == 0
    svg, twin = Path("out/lander.svg").read_text(), assemble(LANDER)
    titles = {element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}path/{*}title")}
    wires = {f"{source} → {item.address}" for item in twin.authored.values() for source in item.sources}
    assert {title for title in titles if "→" in title} == wires
    assert "/Lander/Power/Ground.connectors:p — /Lander/Power/Battery.connectors:n" in titles
    assert {"/Lander/Engine", "Engine.mo", "thrust [N]", "Σ", "rigid solver", "visual"} <= set(texts(svg))
    assert_sound(explain.lay_out(explain.make_diagram(twin)))


@pytest.mark.parametrize("seed", range(6))
def test_any_graph_is_laid_out_soundly(seed):
    pick = random.Random(seed).randrange
    assert_sound(explain.lay_out(diagram_of([(pick(30), pick(30)) for _ in range(15 * (seed + 1))])))


def test_a_shuffled_tree_has_no_crossing_and_flows_right():
    chance = random.Random(1)
    names = chance.sample(range(60), 60)
    layout = explain.lay_out(diagram_of([(names[chance.randrange(n)], names[n]) for n in range(1, 60)]))
    ends = [(route.strokes[0][0], route.strokes[0][-1]) for route in layout.routes]
    assert all(start[0] < end[0] for start, end in ends)
    for (a, b), (c, d) in itertools.combinations(ends, 2):
        assert a[0] != c[0] or (a[1] - c[1]) * (b[1] - d[1]) >= 0


def test_very_long_wires_become_named_stubs_so_that_the_picture_grows_linearly():
    count = 400  # a chain, all of which also feeds its end: 80,000 lanes if each were drawn
    layout = explain.lay_out(diagram_of([(n, n + 1) for n in range(count)] + [(n, count) for n in range(count)]))
    assert sum(len(stroke) for route in layout.routes for stroke in route.strokes) < 5 * len(layout.routes)
    assert layout.labels[f"/P{count}.inputs:u{count}"] == "from /P0.outputs:y × 2"


def test_a_prim_narrows_the_picture(stage, cli):
    gains = [program(name, "Gain.mo", wire("u", f"/{before}.outputs:y")) for before, name in ("CA", "AB", ("B", "AA"))]
    file = stage(program("C", "Clock.mo") + "".join(gains))
    assert cli("graph", file, "/A", "-o", "a.svg").status == 0
    assert {text for text in texts(Path("a.svg").read_text()) if text[0] == "/"} == {"/A", "/B", "/C"}


NASTY = '<b>&"\\N\x01'


def nasty_diagram():
    box = Box("/P", Kind.PROGRAM, NASTY, (Row("/P.inputs:u", NASTY, "in", NASTY), Row("/P.outputs:y", "y", "out")))
    return Diagram(NASTY, (box,), (Arrow("/P.outputs:y", "/P.inputs:u"),))


def test_text_stays_text_in_svg():
    assert texts(explain.as_svg(nasty_diagram())).count(NASTY.replace("\x01", "\ufffd")) == 4


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_the_dot_and_text_stays_text(cli):
    def drawn(dot):
        done = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
        assert not done.stderr
        return texts(done.stdout)

    assert drawn(explain.as_dot(nasty_diagram())).count(NASTY.replace("\x01", "\ufffd")) == 4
    assert cli("graph", LANDER, "-o", "lander.dot").status == 0
    assert {"/Lander/Engine", "× 0.001"} <= set(drawn(Path("lander.dot").read_text()))


def test_bad_input_leaves_no_file(stage, cli):
    file = stage(program("C", "Clock.mo"))
    assert "only .svg or .dot" in cli("graph", file, "-o", "g.png").err
    assert "Nearest valid names: /C" in cli("graph", file, "/D", "-o", "g.svg").err
    assert cli("graph", file, "-o", "empty.svg").status == 0 and "no wires" in Path("empty.svg").read_text()
    assert cli("graph", stage(program("G", "Gain.mo", wire("u", "/No.outputs:y"))), "-o", "g.svg").status == 2
    assert not list(Path().glob("g.*"))
