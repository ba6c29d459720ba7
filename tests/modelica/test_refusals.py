import pytest

import lunco
from lunco.errors import ModelError
from lunco.modelica import Source, translate

WRONG = [
    ("Real x\nequation x = 1;", "M.mo:2: Modelica syntax error: expected `;`"),
    ("Real x;\nequation\nx = q;", "M.mo:4: q is not declared"),
    ("Missing.Part p;", "M.mo:2: Missing is not declared"),
    ("Real x = 1;\nReal x = 2;", "M.mo:3: x is declared twice"),
    ("model A parameter Real k = 1; end A;\nA a(kk = 2);", "M.mo:3: A has no kk to modify"),
    ("model A final parameter Real k = 1; end A;\nA a(k = 2);", "M.mo:3: this modifies what is final"),
    ("Real x(strat = 1) = 1;", "has no strat to modify"),
    ("Real x[2];\nequation x = {1, 2, 3};", "M.mo:3: an array of size [2] meets an array of size [3]"),
    ("Real x[2] = {1, 2};\nReal y = x[3];", "M.mo:3: the subscript 3 is outside 1 to 2"),
    ("Real x[2] = {1, 2} + 1;", "Use `.+`"),
    ("Integer n = 2.5;", "Integer is needed here, not Real"),
    ("Integer n;\nequation n = time;", "M.mo:3: the Integer n is given a Real"),
    ("Real x;\nequation x = true;", "the types Real and Boolean do not agree"),
    ("Real x = if time then 1 else 0;", "Boolean is needed here"),
    ("parameter Real k = time;", "depends on time, which varies"),
    ("parameter Real a = b, b = a; Real x[integer(a)];", "circular"),
    ("Real x, y;\nequation if time > 1 then x = 1; y = 1; else x = 2; end if;", "have 2 and 1 equations"),
    ("Real x = 1;\nequation when time > 1 then reinit(x, 0); end when;", "M.mo:3: reinit needs a state"),
    ("connector A Real v; end A; connector B Real w; end B; A a; B b;\nequation connect(a, b);", "connectors differ"),
    ("function f input Real x; output Real y; algorithm y := x; end f;\nReal y = f();", "M.mo:3: f needs its input x"),
    ("parameter Real a = b, b = a + 1;", "are defined by each other"),
    ("discrete Real y = time;", "y is discrete, but no `when` gives it"),
    ("model A Real k = 1; end A;\nextends A;\nReal k = 2;", "M.mo:4: k is also declared, differently, at M.mo:2"),
    ("M m;", "contains itself"),
]
CANNOT_RUN = [
    (
        "Real x, y, z;\nequation der(x) = z; z = 1;",
        "2 equations for 3 unknowns; 1 equation missing, which leaves undetermined: y",
    ),
    ("Real x, y;\nequation x + y = 1;", "undetermined: x, y"),
    ("Real x, y;\nequation\nx = 1;\ny = 2;\nx = time;", "1 equation in excess among: M.mo:4, M.mo:6"),
    ("Real x, y;\nequation\nx = time; x + 1 = 2*time;", "singular; 1 equation missing, which leaves undetermined: y"),
    ("Real x, y, f;\nequation der(x) = f; der(y) = -f;\nx = y;", "constrain x, y, whose derivatives are used"),
    ("Real x(start = 1, fixed = true);\ninitial equation x = 2;\nequation der(x) = 1;", "initial equations do not fit"),
    ("Real x;\nequation x - x = time;", "M.mo:3: the model is singular: x cancels out"),
    ("Real x;\nequation\nx = delay(time, 1.5);", "M.mo:4: not supported: `delay`"),
    ("input Real u;\nReal y = der(u);", "the derivative of an input"),
    ('function f input Real x; output Real y; external "C"; end f;\nReal y = f(1);', "M.mo:3: not supported: external"),
    ("expandable connector Bus end Bus;\nBus bus;", "M.mo:3: not supported: expandable connectors"),
    ("Real y;\nequation when Clock(0.1) then y = 1; end when;", "not supported: `Clock`"),
]


@pytest.mark.parametrize(("text", "said"), WRONG + CANNOT_RUN)
def test_a_refusal_has_a_file_a_line_and_a_reason(tmp_path, text, said):
    (tmp_path / "M.mo").write_text(f"model M\n{text}\nend M;")
    with pytest.raises(lunco.InputError) as caught:
        translate(Source(tmp_path / "M.mo"))
    assert said in str(caught.value)
    assert isinstance(caught.value, ModelError) == ((text, said) in CANNOT_RUN)
