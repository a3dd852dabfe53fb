"""The wheel, installed away from the checkout, does the README's job."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.service import serving
from tests.support.shared import ROOT


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def test_the_wheel_serves(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python, uv = tmp_path / "venv/bin/python", (sys.executable, "-m", "uv", "--offline", "--no-cache", "--no-config")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    run(*uv, "pip", "install", "--python", python, "--no-deps", *tmp_path.glob("*.whl"), cwd=tmp_path)
    # The dependencies are borrowed. Their own `.pth` files, one of which leads to the checkout, are not read.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("platlib"))
    found = run(python, "-c", "import foldwise; print(foldwise.__file__)", cwd=tmp_path)
    assert Path(found).is_relative_to(packages)

    home = tmp_path / "home"
    home.mkdir()
    (home / "numpy.py").write_text("raise SystemExit('a file in the working folder was imported')")
    with serving({}, command=[python.with_name("foldwise")], cwd=home) as api:
        request = {"data": {"dataset_id": "adult"}, "target": "income", "model": {"kind": "tree", "max_depth": 8}}
        assert 0.85 < api.run("cross-validations", **request)["summary"]["accuracy"]["value"] < 0.87
    assert (home / "foldwise-data" / "foldwise.db").exists()
