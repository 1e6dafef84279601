"""watchoa: paired, verifiable audits of LLM agent checkpoints."""

import os

# By default a thread of torch's spins for milliseconds after each operation. Where cores are shared, it then holds the
# core that the thread it waits for needs. OpenMP reads these once, as torch is imported, which is after this.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # GNU's, on Linux
    os.environ.setdefault("KMP_BLOCKTIME", "0")  # LLVM's and Intel's, elsewhere; untested
