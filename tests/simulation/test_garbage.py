import gc

import pytest
from pxr import Usd

import lunco


@pytest.mark.parametrize("on", [True, False])
def test_opening_pauses_the_collector_and_leaves_it_as_it_was_even_on_failure(on):
    def failing(stage):
        raise ValueError(f"collecting: {gc.isenabled()}")

    (gc.enable if on else gc.disable)()
    try:
        with pytest.raises(ValueError, match="collecting: False"):
            lunco.open(Usd.Stage.CreateInMemory(), participants=[failing])
        assert gc.isenabled() is on
    finally:
        gc.enable()
