import shutil

import pytest

from lunco.errors import ModelError
from lunco.modelica import Source, translate
from lunco.modelica.request import UnsupportedError

PARTS = """connector In = input Real; connector Out = output Real;
block Sum In u = 1; input Real v = 20; input Real w[2] = {300, 4000}; output Real y = u + v + sum(w); end Sum;
block Twice input Real u = 7; Sum s; equation s.u = 2*u; end Twice;
"""


def translated(folder, text):
    (folder / "M.mo").write_text(f"model M\n{PARTS}{text}\nend M;")
    return translate(Source(folder / "M.mo"))


def test_an_equation_takes_the_place_of_an_inputs_default(model):
    sim = model(
        f"""{PARTS} Sum left, right, chained, joined, read; Twice set, unset; Out five = 5; Real x;
        equation left.u = time; left.w[2] = 0; 3*time = right.v; chained.u = read.v; connect(five, joined.u);
        read.u = x; set.u = 4;"""
    )
    sim.run(2)
    expected = {"left": 322, "right": 4307, "chained": 4340, "joined": 4325, "read": 4321, "set:s": 4328}
    expected |= {"unset:s": 4334}
    assert {name: sim.read(f"/M.outputs:{name}:y") for name in expected} == pytest.approx(expected)
    (warning,) = sim.diagnostics
    assert "M.mo:4: set.s.u has a default" in str(warning) and "7 more inputs" in warning.message


def test_a_cached_warning_names_the_copy_that_was_asked_for(tmp_path):
    translated(tmp_path, "Sum s;\nequation s.v = time;")
    (tmp_path / "copy").mkdir()
    copy = shutil.copy(tmp_path / "M.mo", tmp_path / "copy" / "M.mo")
    (warning,) = translate(Source(copy)).diagnostics
    assert (warning.place.file, warning.place.line) == (str(copy), 6)


def test_a_valid_model_keeps_its_defaults(tmp_path):
    assert not translated(tmp_path, "Sum s; Real x, y; equation s.u = x; y = s.v;").diagnostics


def test_a_balanced_model_of_a_higher_index_is_still_left_to_openmodelica(tmp_path):
    with pytest.raises(UnsupportedError, match="index is above 1"):
        translated(tmp_path, "Sum s; Real x, v; equation der(x) = v; x = s.u;")


@pytest.mark.parametrize(
    "text",
    [
        "Sum s(u = 2); equation s.u = time;",
        "Sum s; equation s.u = time; s.u = 2;",
        "Sum s; equation s.y = time;",
        "Sum a, b; equation connect(a.u, b.u);",
        "block Own input Real u = 1; equation u = time; end Own; Own own;",
    ],
)
def test_other_equations_in_excess_are_still_refused(tmp_path, text):
    with pytest.raises(ModelError, match="in excess"):
        translated(tmp_path, text)
