import os
import runpy
import subprocess
import sys

import pytest

import watchoa_assets

WAITING = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")
UNSET = {name: value for name, value in os.environ.items() if name not in WAITING}


@pytest.mark.skipif(sys.platform != "linux", reason="asks GNU's OpenMP")
def test_threads_spin_only_briefly_in_the_command_the_ui_and_a_worker():
    pytest.importorskip("distributed", reason='needs the "cluster" extra')
    modules = ("cli.app", "defs.build", "inference.cluster", "inference.local.linear")
    script = "; ".join(f"import watchoa_assets.{each}" for each in modules)
    shown = subprocess.run(
        [sys.executable, "-c", script], env=UNSET | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True, check=True
    )
    assert {line.strip() for line in shown.stderr.splitlines() if b"SPINCOUNT" in line} == {b"GOMP_SPINCOUNT = '1000'"}


@pytest.mark.parametrize(
    "own", [{"OMP_WAIT_POLICY": "ACTIVE"}, {"GOMP_SPINCOUNT": "infinite", "KMP_BLOCKTIME": "infinite"}]
)
def test_a_users_own_way_of_waiting_is_kept(own, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(own))
    runpy.run_path(watchoa_assets.__file__)
    assert os.environ == own
