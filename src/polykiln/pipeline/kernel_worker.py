"""A process that compiles and stores each kernel named on stdin, and answers with a line."""

import gc
import importlib
import sys

from polykiln.core.kernels import KERNELS

if __name__ == "__main__":
    # The compiler makes millions of objects that stay alive, and scanning them again and again is slow.
    gc.set_threshold(200_000, 50, 1000)
    for line in sys.stdin:
        name = line.strip()
        importlib.import_module(name.rpartition(".")[0])
        for kernel in KERNELS:
            if kernel.name == name:
                kernel.prepare()
        print(flush=True)
