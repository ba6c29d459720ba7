"""What a stage looks like: the render-side sinks, and the offscreen renderer that draws them.

`lunco.render.renderer` opens the GPU, so it is imported only where something is drawn.
"""

from lunco.render.extents import Extents
from lunco.render.framing import View, frame, look_through, view_from
from lunco.render.painter import Cameras
from lunco.render.read import read_scene
from lunco.render.sinks import Sinks

__all__ = ["Cameras", "Extents", "Sinks", "View", "frame", "look_through", "read_scene", "view_from"]
