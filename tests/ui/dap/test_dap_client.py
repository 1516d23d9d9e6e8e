"""Microsoft's own client, run against the `stdb` command."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from dap_kit import SHOP

HERE = Path(__file__).parent


@pytest.mark.skipif(shutil.which("node") is None, reason="Node.js is not installed")
@pytest.mark.skipif(not (HERE / "node_modules").is_dir(), reason="run `npm ci --prefix tests/ui/dap` first")
def test_microsofts_client(tmp_path):
    program = tmp_path / "shop.py"
    program.write_text(SHOP, "utf-8")
    stdb = Path(sysconfig.get_path("scripts"), "stdb")
    done = subprocess.run(["node", HERE / "client.js", stdb, program], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("ok: ") == 3
