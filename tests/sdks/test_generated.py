"""SDKs are generated from the served document and drive the service."""

import json
import os
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

from foldwise.api.examples import BODIES
from foldwise.runs.registry import RUN_KINDS
from tests.support.shared import ROOT

HERE, TOOLS = Path(__file__).parent, ROOT / ".tools" / "sdks"
# Three classes, far apart on one column: one split cannot tell them apart, and two can.
CSV = "x,size\n" + "".join(f"{100 * n + row},{size}\n" for n, size in enumerate("SML") for row in range(20))
EXPECTED = {"missing": ["?", "-"], "best": {"max_depth": 2}, "labels": ["S", "M", "L"], "refusal": "run_not_found"}
DEBIAN_JARS = (
    "jackson-core",
    "jackson-databind",
    "jackson-annotations",
    "jakarta-annotation-api",
    "httpclient5",
    "httpcore5",
    "httpcore5-h2",
    "slf4j-api",
    "slf4j-nop",
)
# These programs end before the optimising compiler pays.
QUICK_JAVA = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


@pytest.fixture(scope="module")
def runs(api):
    """One of each kind, the cross-validation first."""
    kinds = sorted(RUN_KINDS.values(), key=lambda kind: kind.name != "cross_validation")
    return [api.run(kind.collection, **BODIES[f"create_{kind.name}"]) for kind in kinds]


@pytest.fixture(scope="module")
def expected(api, runs):
    """What every SDK must find, the last two as plain HTTP does."""
    validation = runs[0]["id"]
    formats = ("html", "markdown", "text")
    return EXPECTED | {
        "reports": {each: api.get(f"/v1/runs/{validation}/report?format={each}").text for each in formats},
        "sample_size": api.ok("/v1/sample-sizes", run_id=validation, metric="accuracy", half_width=0.01),
    }


@pytest.fixture
def drive(api, run, runs, expected, tmp_path):
    """Runs a program that decodes replies into its SDK's types and encodes them again, which must change nothing."""

    def drive(*command, also=None, **variables):
        (tmp_path / "sizes.csv").write_text(CSV)
        output = run(*command, str(api.base_url), "sizes.csv", *(each["id"] for each in runs), **variables)
        # No float holds this seed.
        assert meaning(json.loads(output)) == meaning(expected | {"seed": 2**53 + 1, "runs": runs} | (also or {}))

    return drive


def meaning(value):
    """SDKs may leave out a null, and write a time in another way. Python would take true for 1."""
    if isinstance(value, dict):
        return {name: meaning(each) for name, each in value.items() if each is not None}
    if isinstance(value, list):
        return [meaning(each) for each in value]
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\dT", value):
        return datetime.fromisoformat(value)
    return (value,) if isinstance(value, bool) else value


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


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def generate(run, language):
    installed(TOOLS / "python/bin/openapi-generator-cli")
    (jar,) = TOOLS.glob("python/lib/*/site-packages/openapi_generator_cli/*.jar")
    run(program("java"), *QUICK_JAVA, "-jar", jar, "generate", "--config", HERE / language / "config.yaml")


def test_python(api, run, drive, tmp_path):
    generator = installed(TOOLS / "python/bin/openapi-python-client")
    # The hooks only tidy the code's layout.
    (tmp_path / "config.yml").write_text("post_hooks: []")
    options = ("--meta", "none", "--output-path", "foldwise_sdk", "--config", "config.yml", "--fail-on-warning")
    run(generator, "generate", "--path", "openapi.json", *options)
    operations = {
        each["operationId"] for path in api.get("/openapi.json").json()["paths"].values() for each in path.values()
    }
    assert {module.stem for module in tmp_path.glob("foldwise_sdk/api/*/[!_]*.py")} == operations

    also = {"header": "x,size", "first_trial": 0}
    drive(generator.with_name("python"), HERE / "python/drive.py", also=also, PYTHONPATH=".")


def test_typescript(api, run, runs, expected, tmp_path):
    node = program("node")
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
    output = run(node, "--input-type=module", "--eval", script, str(api.base_url), CSV, runs[0]["id"])
    assert json.loads(output) == expected


def test_go(run, drive, tmp_path):
    go = program("go")
    generate(run, "go")
    for name in ("go.mod", "drive.go"):
        shutil.copy(HERE / "go" / name, tmp_path)
    # Unoptimised, which compiles sooner. It needs only the standard library.
    run(go, "build", "-gcflags=drive/...=-N -l", "-buildvcs=false", GOPROXY="off")
    drive(tmp_path / "drive")


def test_java(run, drive, tmp_path):
    javac, jars = program("javac"), [Path(f"/usr/share/java/{name}.jar") for name in DEBIAN_JARS]
    if lacking := [jar.name for jar in jars if not jar.exists()]:
        pytest.skip(f"needs Debian's {', '.join(lacking)}")
    generate(run, "java")
    # In Debian's Jackson, unlike the original, `writeValueAsString` is declared to throw any IOException.
    client = tmp_path / "foldwise/src/main/java/foldwise/ApiClient.java"
    client.write_text(client.read_text().replace("catch (JsonProcessingException", "catch (IOException"))
    replaced = ("RFC3339JavaTimeModule", "RFC3339InstantDeserializer")
    sources = [each for each in tmp_path.glob("foldwise/src/main/**/*.java") if each.stem not in replaced]
    path = ("--class-path", os.pathsep.join(map(str, ["classes", *jars])))
    options = (
        *(f"-J{option}" for option in QUICK_JAVA),
        *path,
        "-XDsuppressNotes",
        "-encoding",
        "UTF-8",
        "-d",
        "classes",
    )
    run(javac, *options, *sources, *HERE.glob("java/**/*.java"))
    drive(program("java"), *QUICK_JAVA, *path, "Drive")
