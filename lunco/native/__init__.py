"""Finds a C compiler, builds shared libraries and keeps them in a cache keyed by content."""

from lunco.native.cache import cached, digest
from lunco.native.compiler import LIBRARY_SUFFIX, PLATFORM, NoCompilerError, compile_library, load_library
from lunco.native.structs import Struct, address_of, indices

__all__ = [
    "LIBRARY_SUFFIX",
    "PLATFORM",
    "NoCompilerError",
    "Struct",
    "address_of",
    "cached",
    "compile_library",
    "digest",
    "indices",
    "load_library",
]
