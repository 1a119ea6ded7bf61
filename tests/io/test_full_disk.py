import os
import subprocess
import sys

import pytest

SCRIPT = """
import resource, sys
from eigenlens.blocks.jit import kernel

@kernel
def shifted(value):
    return value + {step}

if "full" in sys.argv:  # room for Numba's index, and none for the machine code
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
print(shifted(1))
"""


def test_a_kernel_runs_when_its_cache_cannot_be_written_and_no_older_code_is_taken_for_it(tmp_path):
    pytest.importorskip("resource")

    def result(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return int(subprocess.check_output([sys.executable, tmp_path / "job.py", *arguments], env=environment))

    (tmp_path / "job.py").write_text(SCRIPT.format(step=1))
    assert result() == 2
    assert list(tmp_path.glob("cache/*/*.nbc"))
    (tmp_path / "job.py").write_text(SCRIPT.format(step=10))
    assert (result("full"), result()) == (11, 11)
