"""Finds a C compiler, builds shared libraries and keeps them in a cache keyed by content."""

from lunco.native.cache import cached, digest, file_digest
from lunco.native.compiler import (
    PLATFORM,
    TARGETS,
    NoCompilerError,
    compile_foreign,
    compile_library,
    fmpy_folder,
    library_suffix,
    load_library,
    offer_libraries,
)
from lunco.native.seal import SEAL
from lunco.native.structs import Struct, address_of, indices

__all__ = [
    "PLATFORM",
    "SEAL",
    "TARGETS",
    "NoCompilerError",
    "Struct",
    "address_of",
    "cached",
    "compile_foreign",
    "compile_library",
    "digest",
    "file_digest",
    "fmpy_folder",
    "indices",
    "library_suffix",
    "load_library",
    "offer_libraries",
]
