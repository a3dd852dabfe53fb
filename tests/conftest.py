import os

import pytest
from hypothesis import settings as hypothesis_settings

from tests.support.postgres import Postgres, find_binaries
from tests.support.service import serving

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
# The tests start dozens of services, and each would otherwise compile the package's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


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


@pytest.fixture(params=["sqlite", "postgresql"])
def store_settings(request, tmp_path):
    """The settings of a new, empty store, on each database in turn."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return {"data_dir": tmp_path / "data", "database_url": url}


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
