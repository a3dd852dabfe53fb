"""SDKs are generated from the served document without a warning, and drive the service."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.shared import ROOT

HERE, TOOLS = Path(__file__).parent, ROOT / ".tools" / "sdks"
# Three classes, far apart on one column: one split cannot tell them apart, and two can.
CSV = "x,size\n" + "".join(f"{100 * n + row},{size}\n" for n, size in enumerate("SML") for row in range(20))
EXPECTED = {"missing": ["?", "-"], "best": {"max_depth": 2}, "labels": ["S", "M", "L"], "refusal": "run_not_found"}


@pytest.fixture
def run(api, tmp_path):
    (tmp_path / "openapi.json").write_bytes(api.get("/openapi.json").content)

    def run(*command, **variables):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout

    return run


def installed(path):
    return path if path.exists() else pytest.skip(f"needs {path.name}, which tests/sdks/install installs")


def test_python(api, run, tmp_path):
    generator = installed(TOOLS / "python/bin/openapi-python-client")
    # The hooks only tidy the code's layout.
    (tmp_path / "config.yml").write_text("post_hooks: []")
    options = ("--meta", "none", "--output-path", "foldwise_sdk", "--config", "config.yml", "--fail-on-warning")
    run(generator, "generate", "--path", "openapi.json", *options)
    operations = {
        each["operationId"] for path in api.get("/openapi.json").json()["paths"].values() for each in path.values()
    }
    assert {module.stem for module in tmp_path.glob("foldwise_sdk/api/*/[!_]*.py")} == operations

    (tmp_path / "sizes.csv").write_text(CSV)
    output = run(
        generator.with_name("python"), HERE / "python/drive.py", str(api.base_url), "sizes.csv", PYTHONPATH="."
    )
    assert json.loads(output) == EXPECTED | {"header": "x,size", "first_trial": 0}


def test_typescript(api, run, tmp_path):
    node = shutil.which("node") or pytest.skip("needs Node.js")
    modules = installed(TOOLS / "typescript/node_modules/openapi-typescript").parent
    (tmp_path / "node_modules").symlink_to(modules)
    for name in ("package.json", "drive.ts"):
        shutil.copy(HERE / "typescript" / name, tmp_path)
    output = run(
        modules / ".bin/openapi-typescript", "openapi.json", "-o", "foldwise.d.ts", "--default-non-nullable=false"
    )
    assert "⚠" not in output
    run(modules / ".bin/tsc", "drive.ts", "--strict", "--module", "nodenext", "--target", "es2022", "--skipLibCheck")

    script = 'import { drive } from "./drive.js"; console.log(JSON.stringify(await drive(...process.argv.slice(1))));'
    assert json.loads(run(node, "--input-type=module", "--eval", script, str(api.base_url), CSV)) == EXPECTED
