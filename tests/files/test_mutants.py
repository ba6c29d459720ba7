import itertools
import math
import random

import pytest

from lunco.graph.units import parse_unit
from tests.files.mutants import TARGETS, is_read, mutate


@pytest.mark.parametrize("target", TARGETS)
def test_a_mutated_input_is_read_soundly_or_refused_with_its_place(target):
    good = TARGETS[target][0]
    assert is_read(target, good)
    assert sum(is_read(target, mutate(good, seed, 300)) for seed in range(100)) > 0


def test_a_compound_unit_is_the_product_of_its_parts():
    sizes = {"km": 1e3, "ft": 0.3048, "min": 60, "mg": 1e-6, "deg": math.pi / 180, "kN": 1e3, "bar": 1e5}
    choose, powers = random.Random(0), list(itertools.product(sizes, (-2, -1, 1, 3)))
    for _ in range(200):
        parts = [choose.sample(powers, choose.randint(1, 3)) for _ in range(2)]
        text = "{}/({})".format(*(choose.choice(".*·").join(f"{name}{n}" for name, n in part) for part in parts))
        above, below = (math.prod(sizes[name] ** n for name, n in part) for part in parts)
        assert parse_unit(text).factor == pytest.approx(above / below, rel=1e-12, abs=0), text
