"""Checks what a caller asks of the rigid solver, and passes it on."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lunco.errors import Place, refusal
from lunco.graph import Engine
from lunco.rigid.poses import Array
from lunco.simulation.twin import Twin
from lunco.text import is_within, suggest

if TYPE_CHECKING:
    from lunco.rigid.bodies import Body
    from lunco.rigid.queries import RayHit
    from lunco.rigid.world import World

Vector = Sequence[float] | Array


def _vector(name: str, given: Vector, width: int = 3, *, nonzero: bool = False) -> Array:
    try:
        array = np.array(given, np.float64)
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.shape != (width,) or not (np.abs(array) < 1e100).all() or (nonzero and not np.linalg.norm(array)):
        remedy = f"Give {width} finite numbers{', not all 0' * nonzero}."
        raise refusal(f"cannot be {given!r}", remedy, Place(subject=name))
    return array


def _optional(name: str, given: Vector | None, width: int = 3) -> Array | None:
    return None if given is None else _vector(name, given, width, nonzero=width == 4)


class Physics:
    """MuJoCo is imported only for a stage that has physics."""

    def __init__(self, twin: Twin, engine: Engine) -> None:
        found = [each for each in twin.participants if each.name == "rigid solver"]
        if not found:
            raise refusal("the stage has no physics", "Author a collider or a body.", Place(twin.stage.file))
        self._world: World = found[0]  # type: ignore[assignment]
        self._twin, self._engine = twin, engine
        engine.settled()

    def _prim(self, path: str) -> str:
        paths = self._world.prims()
        if not any(is_within(each, str(path)) for each in paths):
            raise refusal(f"there is no body or collider at or below {path}", suggest(str(path), paths))
        return str(path)

    def raycast(self, origin: Vector, direction: Vector, reach: float, ignore: Iterable[str]) -> RayHit | None:
        from lunco.rigid.queries import raycast

        if not isinstance(reach, int | float | np.number) or not 0 <= reach <= math.inf:
            raise refusal(f"cannot be {reach!r}", "Give metres, 0 or more.", Place(subject="max_distance"))
        way, built = _vector("direction", direction, nonzero=True), self._world.built
        several = isinstance(ignore, Iterable) and not isinstance(ignore, str)
        ignored = [self._prim(str(each)) for each in (ignore if several else [ignore]) if each is not None]
        return raycast(built.model, built.data, _vector("origin", origin), way / np.linalg.norm(way), reach, ignored)

    def touching(self, prim: str, other: str | None) -> list[str]:
        from lunco.rigid.queries import is_below, touching

        built, roots = self._world.built, ["/" if other is None else self._prim(other)]
        return [path for path in touching(built.model, built.data, self._prim(prim)) if is_below(path, roots)]

    def _body(self, path: str) -> Body:
        bodies = {body.path: body for body in self._world.scene.bodies}
        if (body := bodies.get(str(path))) is None:
            raise refusal(f"there is no body {path}", suggest(str(path), bodies))
        return body

    def _change(self, command: Callable[..., None], *arguments: Any) -> None:
        self._engine.change(
            lambda frame: self._world.change(frame, lambda model, data: command(model, data, *arguments))
        )

    def teleport(self, body: str, *given: Vector | None) -> None:
        from lunco.rigid.commands import teleport

        widths = {"position": 3, "quat": 4, "velocity": 3, "angvel": 3}
        values = {name: _optional(name, each, widths[name]) for name, each in zip(widths, given, strict=True)}
        if self._body(body).kinematic:
            self._refuse_undone(str(body), [name for name, value in values.items() if value is not None])
        self._change(teleport, str(body), *values.values())

    def _refuse_undone(self, path: str, names: Iterable[str]) -> None:
        """What the next tick would take back from a kinematic body."""
        from lunco.rigid.parts.kinematic import Kinematic

        part, frame = self._world.part(Kinematic), self._engine.frame
        for name in names:
            if name in ("velocity", "angvel") or part.is_led(path, frame, turning=name == "quat"):
                message = f"is kinematic and takes its {name} from an input or an animation, so no teleport sets it"
                raise refusal(message, f"Write {path}.inputs:{name}.", Place(subject=path))

    def impulse(self, body: str, linear: Vector, at: Vector | None, angular: Vector) -> None:
        from lunco.rigid.commands import add_velocity, impulse

        values = _vector("impulse", linear), _vector("angular", angular), _optional("at", at)
        if self._body(body).kinematic:
            raise refusal("is kinematic, so no impulse moves it", "Write its velocity.", Place(subject=str(body)))
        with self._world.next_masses(self._engine.frame):
            change = impulse(self._world.built.model, self._world.built.data, str(body), *values)
        self._change(add_velocity, change)
