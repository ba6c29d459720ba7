"""Finds a C compiler, builds shared libraries and keeps them in a cache keyed by content."""

from lunco.native.cache import cached, digest
from lunco.native.compiler import PLATFORM, TARGETS, NoCompilerError, compile_library, library_suffix, load_library
from lunco.native.structs import Struct, address_of, indices

__all__ = [
    "PLATFORM",
    "TARGETS",
    "NoCompilerError",
    "Struct",
    "address_of",
    "cached",
    "compile_library",
    "digest",
    "indices",
    "library_suffix",
    "load_library",
]
