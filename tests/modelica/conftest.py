import pytest

from tests.helpers import program


@pytest.fixture
def model(simulate):
    """Opens a model from its declarations and equations, as the prim /M."""

    def open_model(text, *lines, **options):
        return simulate(program("M", "M.mo", *lines), {"M.mo": f"model M\n{text}\nend M;"}, **options)

    return open_model
