"""Turns what callers give into the numbers of slots, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from lunco.errors import InputError, Place, refusal
from lunco.graph import Port, PortRegistry, Role
from lunco.text import Typed

Value = float | str | bytes | Sequence[float] | Sequence[str] | Sequence[bytes]
Reading = float | str | bytes | tuple[float, ...] | tuple[str, ...] | tuple[bytes, ...]


def _as_numbers(value: Value) -> tuple[float, ...]:
    array = np.asarray(None)
    with suppress(ValueError):
        array = np.asarray(value.numbers() if isinstance(value, Typed) else value)
    if array.dtype.kind not in "biuf":
        raise refusal(f"{value!r} is not a number", "Give a number, or several for a vector, as in 1,0,0.")
    return tuple(array.astype(float).ravel().tolist())


def _as_texts(value: Value, content: str) -> list[bytes]:
    """A string with surrogates, as reading gives for bytes that are not UTF-8, gets those bytes back."""
    given: list[object] = list(value) if isinstance(value, list | tuple) else [value]
    with suppress(ValueError):
        if content == "binary" and isinstance(value, Typed):
            return [bytes.fromhex(value)]
        if content == "binary" and len(texts := [bytes(b) for b in given if isinstance(b, bytes | bytearray)]) == len(
            given
        ):
            return texts
        if content == "string" and len(words := [each for each in given if isinstance(each, str)]) == len(given):
            return [each.encode(errors="surrogateescape") for each in words]
    remedy = "Give a str." if content == "string" else "Give bytes or, on the command line, hexadecimal digits."
    raise refusal(f"{value!r} is not a {content}", remedy)


def numeric_settings(settings: Mapping[str, Value]) -> dict[str, tuple[float, ...]]:
    """Those that are numbers. Whether the rest are right shows once the ports are known."""
    found = {}
    for address, value in settings.items():
        with suppress(InputError):
            found[address] = _as_numbers(value)
    return found


def checked_write(ports: PortRegistry, address: str, value: Value) -> tuple[Port, tuple[float, ...]]:
    """The port and the numbers of a write, or an `InputError`."""
    port, place = ports[address], Place(subject=address)
    if port.role is Role.OUTPUT:
        raise refusal("is an output, so it can only be read", "Write one of the prim's inputs.", place)
    try:
        if port.spec.content == "number":
            return port, port.fit(_as_numbers(value))
        return port, tuple(map(ports.texts.add, port.fit_texts(_as_texts(value, port.spec.content))))
    except InputError as error:
        raise refusal(error.diagnostics[0].message, error.diagnostics[0].remedy, place) from None


def reading(ports: PortRegistry, port: Port, slots: NDArray[np.float64]) -> Reading:
    """A port's value: one float, str or bytes, or a tuple of them."""
    values = slots[port.slot : port.slot + port.width].tolist()
    if port.spec.content != "number":
        values = [ports.texts[handle] for handle in values]
    if port.spec.content == "string":
        values = [text.decode(errors="surrogateescape") for text in values]
    found: Reading = values[0] if port.width == 1 else tuple(values)
    return found
