import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

TRAIN = """
import sys
from pathlib import Path
from model.impressions.offline import train_on_log
assert train_on_log(Path(sys.argv[1])).describe()["impressions"] == int(sys.argv[2])
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.long
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="peak memory is read from /proc")
@pytest.mark.parametrize("users", [1, 10**12], ids=["one user", "all different"])
def test_memory_does_not_grow_with_the_log(save, users):
    def peak_megabytes(rows):
        random = np.random.default_rng(0)
        limits = {"click": 2, "C14": 100, "user_id": users, "site_id": 1000}
        path = save(pl.DataFrame({name: random.integers(limit, size=rows) for name, limit in limits.items()}))
        return int(subprocess.check_output([sys.executable, "-c", TRAIN, path, str(rows)])) / 1024

    # The features of the extra rows alone would take 170 MB.
    assert peak_megabytes(8_000_000) < peak_megabytes(2_000_000) + 80
