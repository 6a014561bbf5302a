import os

# Tests run in parallel processes, whose idle BLAS threads would otherwise fight for the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
