"""Builds the MuJoCo model of a scene."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from lunco.errors import RunError
from lunco.rigid.geoms import add_colliders
from lunco.rigid.linkage import add_links
from lunco.rigid.part import Draft, Part
from lunco.rigid.scene import Scene

#: Of Newton's method, in one solve.
ITERATIONS = 400


def build_model(scene: Scene, dt: float, parts: Sequence[Part]) -> Any:
    """Bodies and joints are named by their prims' paths."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.memory = (16 << 20) + (256 << 10) * len(scene.colliders)
    option = spec.option
    option.timestep = dt / scene.substeps
    option.gravity = scene.gravity
    option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE  # implicit in stiffness: stiff legs stay stable
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.iterations = ITERATIONS
    option.impratio = 10
    disable, enable = mujoco.mjtDisableBit, mujoco.mjtEnableBit
    # The midphase pays only for colliders of many pieces, so parts/pairs.py turns it on. The constraints' diagonal is
    # exact because the approximate one keeps the compiled masses, which change during a run.
    option.disableflags = disable.mjDSBL_AUTORESET | disable.mjDSBL_FILTERPARENT | disable.mjDSBL_MIDPHASE
    option.enableflags = enable.mjENBL_DIAGEXACT

    spec.add_sensor(type=mujoco.mjtSensor.mjSENS_USER, dim=1, needstage=mujoco.mjtStage.mjSTAGE_ACC)  # see world.c

    draft = Draft(spec, {None: (spec.worldbody, np.eye(4))})
    add_links(draft, scene)
    add_colliders(draft, scene)
    for part in parts:
        part.extend(draft)
    try:
        model = spec.compile()
    except ValueError as error:
        raise RunError(f"the rigid solver refused the scene: {error}") from None
    model.body_sameframe[:] = model.geom_sameframe[:] = mujoco.mjtSameFrame.mjSAMEFRAME_NONE
    return model
