"""What the tests of `stdb explore` share."""

import os
import subprocess
import sys
from pathlib import Path

from stackthreads import samples

HERE = Path(__file__).parent
SAMPLES = Path(samples.__file__).parent
RACES = "lost_update", "philosophers", "check_then_create", "transfer_cycle", "late_reply", "overtaking"
ENVIRONMENT = {**os.environ, "PYTHONHASHSEED": "0"}


def python(*words, environment=ENVIRONMENT):
    return subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, env=environment, timeout=100
    )
