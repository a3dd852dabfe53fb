"""The wheel declares what it imports, and serves when installed away from the checkout."""

import ast
import platform
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from typer.testing import CliRunner

from foldwise.cli import app
from tests.support.service import serving
from tests.support.shared import ROOT


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def docker_context(folder):
    """What `.dockerignore` lets through, which must be enough to build from."""
    folder.mkdir()
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            source = ROOT / line[1:]
            (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name)
    return folder


def requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines)
    return {canonicalize_name(each.name): each for each in map(Requirement, (*project["dependencies"], *extras))}


def imported_modules(folder):
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_what_is_imported_is_declared():
    modules = {name.partition(".")[0] for part in ("service", "migrations") for name in imported_modules(ROOT / part)}
    makers = packages_distributions()
    needed = {canonicalize_name(makers[name][0]) for name in modules - sys.stdlib_module_names - {"foldwise"}}
    assert "fastapi" in needed
    assert needed - requirements().keys() == set()


def test_the_pre_release_of_httpx_1_is_not_taken():
    assert not requirements()["httpx"].specifier.contains("1.0.dev3", prereleases=True)


@pytest.mark.parametrize("command", ["serve", "worker", "cv iris --target Species --model tree"])
def test_windows_is_sent_to_wsl_or_docker(monkeypatch, tmp_path, command):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 2
    assert "WSL or Docker" in " ".join(result.stderr.split())
    assert list(tmp_path.iterdir()) == []


def test_the_wheel_serves(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    source = docker_context(tmp_path / "source")
    python, uv = tmp_path / "venv/bin/python", (sys.executable, "-m", "uv", "--offline", "--no-cache", "--no-config")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=source)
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
    # Kernels are cached by their path, so these would all be compiled anew.
    uncompiled = {"NUMBA_DISABLE_JIT": "1"}
    with serving({}, workers=1, variables=uncompiled, command=[python.with_name("foldwise")], cwd=home) as api:
        request = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "tree"}}
        ended = api.run("cross-validations", **request, metrics=["accuracy"], intervals={"method": "none"})
        assert ended["summary"]["accuracy"]["value"] > 0.9
        assert api.get("/v1/datasets/adult").is_success
    assert (home / "foldwise-data" / "foldwise.db").exists()
