import ctypes
import gc
import os
import sys

from shortcuts import collect_less_garbage, use_few_samples

# Tests run in parallel processes, whose idle BLAS threads would otherwise fight for the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def pytest_collection_finish():
    """Spare a long process two needless costs: sweeping its libraries, and fresh pages."""
    gc.freeze()
    collect_less_garbage()
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(MMAP_THRESHOLD, 2**25)
        ctypes.CDLL(None).mallopt(TRIM_THRESHOLD, 2**29)


def pytest_sessionstart():
    from commands import hide_compiling

    use_few_samples()
    hide_compiling()
