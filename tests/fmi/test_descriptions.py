"""Model descriptions as other tools write them, and faulty ones."""

import gc
import weakref
from pathlib import Path

import pytest

import lunco
from lunco.fmi.archive import unpack
from lunco.fmi.description import read_description
from lunco.fmi.placement import place
from tests.fmi.foreign import PARAMETER, foreign, pack

END = "</ModelVariables>"


def adding(*variables):
    """An edit that adds FMI 2 reals, each a name, a value reference, a kind and the attributes of its type."""
    form = '<ScalarVariable name="{}" valueReference="{}" {}><Real {}/></ScalarVariable>'
    return END, "".join(form.format(*each) for each in variables) + END


def test_a_matrix_that_is_listed_by_columns_is_a_port_row_by_row(simulate):
    """Its elements are other names for k, the fault's time, the limit and the period."""
    references = {"1,1": 6, "2,1": 8, "1,2": 0, "2,2": 10}
    edit = adding(*((f"m[{index}]", reference, PARAMETER, 'start="0"') for index, reference in references.items()))
    sim = simulate(foreign("rollback2", "double[] inputs:m = [11, 12, 21, 22]", "double inputs:u = 1", edit=edit))
    assert sim.read("/F.inputs:m_2_1") == 21 and sim.read("/F.outputs:y") == 12


def test_an_array_whose_elements_are_listed_apart_is_one_port(simulate):
    edit = adding(("s[2]", 2, "", ""), ("der(s[2])", 4, "", ""), ("s[1]", 1, "", ""))
    assert simulate(foreign("rollback2", "double inputs:u = 3", edit=edit)).read("/F.outputs:s") == (3, 6)


def test_elements_with_a_gap_are_no_array(simulate):
    sim = simulate(foreign("rollback2", edit=adding(("s[1]", 1, "", ""), ("s[3]", 2, "", ""))))
    with pytest.raises(lunco.InputError, match="outputs:s_1"):
        sim.read("/F.outputs:s")


def test_an_authored_value_is_set_although_the_description_claims_to_start_there(simulate):
    lines = "double inputs:gain:k_1 = 5", "double inputs:u = 1"
    assert simulate(foreign("rollback2", *lines, edit=('start="2"', 'start="5"'))).read("/F.outputs:y") == 5


def test_an_fmus_ports_are_shared_but_not_kept_for_ever():
    description = read_description(unpack(Path(pack("rollback2"))))
    placement = weakref.ref(place(description, ""))
    assert place(description, "") is placement()
    del description
    gc.collect()
    assert placement() is None


def test_a_parameter_may_start_as_not_a_number(simulate):
    edit = adding(("unused", 6, PARAMETER, 'start="NaN"'))
    assert simulate(foreign("rollback2", "double inputs:u = 1", edit=edit)).read("/F.outputs:y") == 2


@pytest.mark.parametrize(
    ("kind", "edit", "said"),
    [
        ("rollback2", adding(("y", 3, "", "")), "several variables have the name y"),
        ("rollback3", (END, '<Float64 name="z" valueReference="1"/>' + END), "have the value reference 1"),
        ("rollback2", ('dependencies="2"', 'dependencies="99"'), "depends on 99, which is no variable"),
        ("rollback2", ('"input"', '"Input"'), "u has the unknown causality 'Input'"),
        ("exchange2", ('Indicators="1"', 'Indicators="-1"'), "numberOfEventIndicators is -1"),
        ("exchange2", ("<ModelVariables>", '<DefaultExperiment tolerance="NaN"/><ModelVariables>'), "its tolerance"),
    ],
)
def test_a_description_that_would_give_wrong_numbers_is_refused(refused, kind, edit, said):
    assert said in refused(foreign(kind, edit=edit))
