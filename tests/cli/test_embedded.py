"""The commands with no server named. Each takes seconds to start, so a test checks several things."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest
from sqlalchemy import select

from foldwise.services.keys import create_key
from foldwise.settings import Settings
from foldwise.store.store import Store
from foldwise.store.tables import runs
from tests.support.in_process import serving_here
from tests.support.service import FOLDWISE, wait_until

CSV = "x,y\n" + "".join(f"{row + 100 * (row % 2)},{'ab'[row % 2]}\n" for row in range(40))
CV = ("cv", "data.csv", "--target", "y", "--model", "tree")
# Import these in the function that needs them. `from scipy import optimize` will do too: see processes/deferring.py.
UNNEEDED = {"alembic", "jinja2", "lightgbm", "matplotlib", "numba", "numpy.f2py", "psycopg", "uvicorn"}
UNNEEDED |= {"scipy.integrate", "scipy.interpolate", "scipy.optimize", "scipy.signal", "scipy.spatial", "scipy.stats"}
UNNEEDED |= {"foldwise.api.pages", "prometheus_client", "scipy.fft", "scipy.linalg", "scipy.sparse", "scipy.special"}


@pytest.fixture
def start(tmp_path):
    """Starts a command in a folder of its own, by which all of its processes can be found."""
    (tmp_path / "data.csv").write_text(CSV)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FOLDWISE_")}
    started = []

    def start(*arguments, stderr=subprocess.PIPE, **variables):
        options = {"stdout": subprocess.PIPE, "stderr": stderr, "text": True, "start_new_session": True}
        started.append(subprocess.Popen([*FOLDWISE, *arguments], cwd=tmp_path, env=environment | variables, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def processes_in(folder):
    return [each.cmdline() for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


def test_ctrl_c_cancels_the_run_and_leaves_no_process(start, tmp_path):
    screen, terminal = pty.openpty()
    endless = ("--model", "random_forest:trees=5000", "--replicates", "20000", "--workers", "1")
    command = start("bootstrap", "data.csv", "--target", "y", *endless, stderr=terminal, TERM="xterm")
    os.close(terminal)
    shown = b""
    while b"Running the bootstrap" not in shown:
        shown += os.read(screen, 4096)
    assert len(processes_in(tmp_path)) > 2
    assert psutil.Process(command.pid).net_connections("inet") == []
    os.killpg(command.pid, signal.SIGINT)
    # Until the last process has let go of the terminal.
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as rest:
        while chunk := rest.read(4096):
            shown += chunk
    assert (command.wait(), processes_in(tmp_path)) == (130, [])
    assert (b"Cancelled run_" in shown, b"Traceback" in shown) == (True, False)
    with closing(Store.open(Settings(data_dir=tmp_path / "foldwise-data"))) as store, store.database.read() as database:
        assert database.scalars(select(runs.c.status)).all() == ["cancelled"]


def test_a_small_run_imports_little_and_compiles_nothing(start, tmp_path):
    Store.open(Settings(data_dir=tmp_path / "foldwise-data")).close()
    # Python runs this first. It lists what the command's own process has imported.
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook" / "sitecustomize.py").write_text(
        "import atexit, sys\n"
        "if 'cv' in sys.orig_argv:\n"
        "    atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    )
    path = os.pathsep.join([str(tmp_path / "hook"), *sys.path])
    command = start(*CV, PYTHONPATH=path, XDG_CACHE_HOME=str(tmp_path / "cache"))
    output, errors = command.communicate()
    assert (command.returncode, "accuracy is 1" in output) == (0, True), errors
    imported = set(errors.split())
    assert "foldwise.api.app" in imported
    assert sorted(imported & UNNEEDED) == []
    assert list(tmp_path.rglob("*.nbc")) == []


def test_beside_a_service_that_has_keys(start, tmp_path):
    with serving_here({"data_dir": tmp_path / "foldwise-data"}, workers=1) as api:
        key = create_key(api.store, "team")
        refused = start("runs")
        assert "--key, or set FOLDWISE_KEY" in refused.communicate()[1]
        assert refused.returncode == 2

        command, seen = start(*CV, "--json", "--metrics", "accuracy", FOLDWISE_KEY=key), set()

        def has_ended():
            with suppress(psutil.Error):
                seen.update(copy.pid for child in psutil.Process(command.pid).children() for copy in child.children())
            return command.poll() is not None

        wait_until(has_ended, "the command to end")
        assert processes_in(tmp_path) == []
        output, errors = command.communicate()
        assert (command.returncode, errors) == (0, "")
        assert len(seen) <= 1, "the file's reader alone, since the service's worker does the work"
        run = json.loads(output)
        assert run["result"]["metrics"]["accuracy"]["value"] == 1
        assert api.get(f"/v1/runs/{run['id']}", headers={"Authorization": f"Bearer {key}"}).json() == run
