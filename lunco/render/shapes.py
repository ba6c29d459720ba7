"""Which gprims show, and where, as the slots have it. Drawing and picking both ask here."""

from __future__ import annotations

import numpy as np

from lunco.native import indices
from lunco.render.copies import Crowd
from lunco.render.scene import Array, Mask
from lunco.render.sinks import Sinks


class Shapes:
    def __init__(self, sinks: Sinks) -> None:
        self._sinks, gprims, driven = sinks, sinks.scene.gprims, sinks.deformations
        #: For each gprim.
        self.nodes = indices(gprim.node for gprim in gprims)
        self.bounds = np.array([gprim.geometry.bounds for gprim in gprims]).reshape(-1, 2, 3)
        self._rendered = np.array([gprim.rendered for gprim in gprims], bool)
        #: By number, the gprims that are instanced.
        self.crowds = {
            number: Crowd(gprim.copies, sinks.tree, driven.points.get(number))
            for number, gprim in enumerate(gprims)
            if gprim.copies and gprim.rendered
        }
        #: The numbers of the others that a simulation shapes.
        self.deformed = {number for number in (*driven.points, *driven.faces) if not gprims[number].copies}

    def shown(self, slots: Array) -> Mask:
        """For each gprim."""
        shown: Mask = self._rendered & self._sinks.visible(slots)[self.nodes]
        for number, crowd in self.crowds.items():
            shown[number] &= crowd.shown(slots)
        return shown
