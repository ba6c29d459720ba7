"""Reads `rel lunco:bind:NAME`, by which a prim names a simulated texture, and gives each its sampler."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from pxr import Usd

from lunco.errors import InputError
from lunco.live_textures import BIND, TextureSpec
from lunco.render.scene import Nearest, Resource, Wrap
from lunco.shader import Shader
from lunco.stage import Stage
from lunco.text import suggest


class Binds:
    def __init__(self, stage: Stage, textures: Mapping[str, TextureSpec]) -> None:
        self._stage, self._textures = stage, textures

    def on(self, prim: Usd.Prim, names: Collection[str], owner: str) -> dict[str, TextureSpec]:
        """What a prim binds to any of the `names`, which are those of the textures of `owner`."""
        stage, found = self._stage, {}
        for item in prim.GetAuthoredPropertiesInNamespace(BIND):
            if (name := item.GetName().removeprefix(BIND)) not in names:
                raise stage.refusal(item, f"names no texture of {owner}", suggest(name, names, "It has none."))
            if not isinstance(item, Usd.Relationship):
                raise stage.refusal(item, "is an attribute", "Author a `rel` to a LunCoTexture.")
            if target := stage.target(prim, item.GetName()):
                if (path := str(target.GetPath())) in self._textures:
                    found[name] = self._textures[path]
                elif target.GetTypeName() == "LunCoTexture":
                    raise InputError  # which has an error of its own
                else:
                    raise stage.refusal(item, f"names {path}, which is no LunCoTexture", "Name one.")
        return found

    def sampler(
        self, prim: Usd.Prim, shader: Shader, name: str, textures: Mapping[str, Resource], wrap: str
    ) -> Wrap | Nearest:
        """One of a shader's samplers, which suits the textures that it reads. `wrap` is as authored, or empty.

        It reads those whose name comes just before its own in a call. If there is none, it may read any.
        """
        paired = [key for key in textures if re.search(rf"\b{key}\s*,\s*{name}\b", shader.source.text)]
        wanted = {key: sampler_for(textures[key], (wrap, wrap)) for key in paired or textures}
        if len(set(wanted.values())) > 1:
            live = {key: each for key in wanted if isinstance(each := textures[key], TextureSpec)}
            key, spec = min(live.items(), key=lambda item: item[1].filterable)
            other = next(other for other in wanted if wanted[other] != wanted[key])
            why = f"is {spec.filter} and {spec.wrap}" if spec.filterable else f"is {spec.format} and cannot be filtered"
            message = f"the sampler {name} reads {other} in one way, and {spec.path}, which {why}"
            remedy = f"Give {key} a sampler of its own, and write the two together: `textureSample({key}, own, uv)`."
            raise self._stage.refusal(prim, message, remedy)
        return next(iter(wanted.values()), (wrap or "repeat",) * 2)


def sampler_for(texture: Resource, wrap: Wrap) -> Wrap | Nearest:
    """Where `wrap` is empty, a simulated texture has its own, and an image repeats."""
    live = texture if isinstance(texture, TextureSpec) else None
    own = live.wrap if live else "repeat"
    wrap = wrap[0] or own, wrap[1] or own
    return Nearest(wrap) if live and live.filter == "nearest" else wrap
