"""Warns when links on ball joints gain energy from the integrator. whirling.c has the method."""

from __future__ import annotations

import ctypes
import logging
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from lunco.graph import PortRegistry
from lunco.native import Struct, address_of, indices
from lunco.rigid.names import prim_of
from lunco.rigid.part import Part
from lunco.rigid.scene import Scene


class Whirling(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, _: Scene) -> None:
        super().__init__("whirling")

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""

    def bind(self, model: Any, data: Any) -> Struct:
        def warn(body: int, time: float) -> None:
            logging.getLogger("lunco").warning(
                "warning: %s turns too fast for its ball joints at t = %.6g s, so the solver gives it energy"
                "\n    Raise lunco:substeps, or take its chain out of its articulation.",
                prim_of(model.body(body).name),
                time,
            )

        self._warn = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_double)(warn)
        balls = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_BALL]
        trees = indices(np.unique(model.body_treeid[balls]))
        return Struct(len(trees), trees, np.zeros((len(trees), 3)), *np.zeros((2, model.nv)), address_of(self._warn), 0)
