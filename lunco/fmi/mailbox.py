"""The structs of `host/mailbox.h` and `host/inlined/link.c`, and the library that is built from that folder."""

from __future__ import annotations

import ctypes
import enum
import functools
from ctypes import c_char, c_double, c_int64, c_uint64, c_void_p
from pathlib import Path

import numpy as np

from lunco.graph import INCLUDE
from lunco.native import fmpy_folder, load_library

Verb = enum.IntEnum(
    "Verb", "PUT TAKE LOAD INSTANTIATE CONFIGURE INITIALIZE BEGIN SETTLE STEP SAVE RESTORE CLOSE", start=0
)
#: What a request returns in place of an FMI status when its worker is lost.
GONE, HUNG, INTERRUPTED = 10, 11, 12
MESSAGES, CHUNK = 16, 8192

ENTRY = np.dtype(
    [("reference", np.uint32)]
    + [(name, np.int32) for name in ("type", "count", "to_set", "to_get", "to_hold")]
    + [("early", np.int64)]
    + [(name, np.float64) for name in ("low", "high", "value", "held", "current")]
)


def _members(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Message(ctypes.Structure):
    _fields_ = (("status", c_int64), ("category", c_char * 24), ("text", c_char * 992))


class Clock(ctypes.Structure):
    _fields_ = (*_members(c_double, "time next_event"), ("step_due", c_int64), *_members(c_double, "start step"))


class Mailbox(ctypes.Structure):
    """Its entries follow it in memory."""

    _fields_ = (
        ("messages", Message * MESSAGES),
        ("chunk", ctypes.c_ubyte * CHUNK),
        ("failure", c_char * 64),
        *_members(c_int64, "step_ns logging n_entries n_states n_indicators"),
        *_members(c_double, "tolerance start_time"),
        *_members(c_int64, "version feedthrough variable_steps retry substeps n_hold"),
        *_members(c_int64, "asked answered host_asleep runner_asleep verb n_set n_get conclusive offset size"),
        ("clock", Clock),
        *_members(c_int64, "status ended first_message n_messages"),
    )


class Link(ctypes.Structure):
    _fields_ = (
        *_members(c_void_p, "box host"),
        ("socket", c_int64),
        ("timeout", c_double),
        *_members(c_void_p, "interpreter on_messages"),
        *_members(c_int64, "n_heard lost"),
        ("journal", c_void_p),
        ("ahead", c_int64),
        ("abandoned", c_void_p),
    )


@functools.cache
def host_library() -> ctypes.CDLL:
    folder = Path(__file__).with_name("host")
    library = load_library(folder, (folder, INCLUDE, fmpy_folder() / "c-code"))
    for function, arguments in ((library.ask, 1), (library.settle, 2), (library.advance, 2), (library.host_size, 0)):
        function.restype, function.argtypes = c_int64, [c_void_p] * arguments
    library.note.restype, library.note.argtypes = (
        None,
        [c_void_p, c_int64, c_int64, c_uint64, c_void_p, c_int64, *[c_void_p] * 2],
    )
    library.amend.restype, library.amend.argtypes = None, [c_void_p, c_uint64]
    library.replay.restype, library.replay.argtypes = c_int64, [*[c_void_p] * 4, c_int64]
    return library
