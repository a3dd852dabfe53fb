import os
import shutil
import sys
from contextlib import closing

import pytest
from hypothesis import settings as hypothesis_settings

from foldwise.services import built_ins
from foldwise.settings import Settings
from foldwise.store.store import Store
from tests.support.postgres import Postgres, find_binaries
from tests.support.s3 import S3Server
from tests.support.service import serving

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
# The tests start dozens of services, and each would otherwise compile the package's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# The files that take longest go first, so that pytest-xdist's workers end together.
SLOWEST = (
    "test_manual.py",
    "test_faults.py",
    "test_crashes.py",
    "test_executors.py",
    "test_dask.py",
    "test_generated.py",
    "test_compose.py",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: SLOWEST.index(item.path.name) if item.path.name in SLOWEST else len(SLOWEST))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may skip here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    binaries = find_binaries()
    if binaries is None:
        pytest.skip("needs PostgreSQL's server binaries (initdb and pg_ctl)")
    server = Postgres(binaries)
    server.start()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def s3():
    server = S3Server(shutil.which("weed") or pytest.skip("needs SeaweedFS (weed)"))
    try:
        server.make_bucket()
        yield server
    finally:
        server.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def store_settings(request, tmp_path):
    """The settings of a new, empty store, on each database in turn."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return {"data_dir": tmp_path / "data", "database_url": url}


@pytest.fixture
def store(store_settings):
    with closing(Store.open(Settings(**store_settings))) as opened:
        yield opened


@pytest.fixture
def project(store, monkeypatch):
    """It has iris but not adult, which takes a second or two to read."""
    monkeypatch.delitem(built_ins.BUILT_INS, "adult")
    return built_ins.open_project(store)


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """A live service on SQLite, which all tests share."""
    with serving({"data_dir": tmp_path_factory.mktemp("sqlite")}) as client:
        yield client


@pytest.fixture(scope="session")
def postgres_api(postgres, tmp_path_factory):
    with serving({"data_dir": tmp_path_factory.mktemp("postgres"), "database_url": postgres.new_database()}) as client:
        yield client


@pytest.fixture(params=["sqlite", "postgresql"])
def each_api(request):
    """The shared service on each database in turn, for tests of what is stored."""
    return request.getfixturevalue("api" if request.param == "sqlite" else "postgres_api")
