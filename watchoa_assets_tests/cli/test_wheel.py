"""The product as a user installs it, outside the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from watchoa_assets_tests.defs.webserver import serving
from watchoa_assets_tests.shopping import REPOSITORY


def files_under(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_wheel_installs_and_runs_its_example(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=outside, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", REPOSITORY)
    venv.create(tmp_path / "env", symlinks=True)
    python, watchoa = tmp_path / "env/bin/python", tmp_path / "env/bin/watchoa"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *(tmp_path / "dist").glob("*.whl"))
    # The locked dependencies are borrowed, which saves a gigabyte. A path file does not bring the editable checkout.
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import watchoa_assets; print(watchoa_assets.__file__)").startswith(str(packages))

    run(watchoa, "init", "shop", "--example", "shop")
    assert files_under(tmp_path / "shop/data") == files_under(REPOSITORY / "data")
    assert (tmp_path / "shop/watchoa.toml").read_bytes() == (REPOSITORY / "watchoa.toml").read_bytes()

    run(watchoa, "init", "example")
    assert "Root digest" in run(watchoa, "run", "--project", "example")
    run(watchoa, "verify", "--project", "example")
    assert "<svg" in (tmp_path / "example/results/report.html").read_text()
    with serving([watchoa, "ui"], tmp_path / "example", outside) as url:
        assert url
