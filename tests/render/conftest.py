import pytest

from tests.helpers import front_camera
from tests.render.shapes import FILES, Shot, looks


@pytest.fixture
def shoot(simulate):
    def open_shot(body, *camera, position=(0, 0, 10), metadata=None, **options):
        return Shot(simulate(looks(body) + front_camera(*camera, position=position), FILES, metadata), **options)

    return open_shot
