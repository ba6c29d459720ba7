"""A small stage with all that the GPU simulates, and with results in flight."""

from tests.fields.kit import AFFINE, COUNT, simulation, texture
from tests.helpers import GROUND, at, prim
from tests.swarm.grains import bed, crowd, rock, scene, stuff, watch

WGSL = AFFINE
ON_THE_GPU = "".join(
    [
        scene(delay=2, substeps=4),
        stuff(),
        GROUND,
        crowd(bed(6, 4)[0] * (0.95, 1, 0.95)),
        rock(at((5, 1, 0)), sync="state"),
        watch("Low", "positionY", "double inputs:max = 0.3", mode="whileTrue"),
        texture("T"),
        simulation(COUNT),
        prim("LunCoTextureProbe", "P", "rel lunco:probe:texture = </T>", "int lunco:probe:window = 4"),
    ]
)
