"""A worker's program. It is run by path and imports nothing of lunco, so that it starts at once."""

import ctypes
import os
import sys

if __name__ == "__main__":
    memory, size, socket = map(int, sys.argv[2:])
    os.set_inheritable(socket, False)  # so that a crash closes it, even if the FMU has started a program
    sys.exit(ctypes.CDLL(sys.argv[1]).serve(memory, ctypes.c_int64(size), socket))
