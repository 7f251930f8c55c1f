"""Everything that runs: agents, state, trainer, HTTP, command line and local servers."""

import os

# Idle threads of torch and numpy spin by default, which makes training ten times slower on a machine that is shared.
# Both read these as they load, so this has to come before any other import.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
