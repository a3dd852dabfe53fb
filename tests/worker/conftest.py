import pytest

from tests.support.scripts import REQUEST
from tests.support.service import serving


@pytest.fixture(scope="session")
def undisturbed(api):
    """What the scripted request gives on a plain service with two task processes."""
    run = api.run("cross-validations", **REQUEST)
    return run["result"], api.get(f"/v1/runs/{run['id']}/predictions?format=csv").content


@pytest.fixture
def assert_undisturbed(undisturbed):
    def check(scripted, attempts):
        run = scripted.ended()
        assert (run["status"], run["attempts"]) == ("succeeded", attempts), run["error"]
        assert run["result"] == undisturbed[0]
        assert scripted.api.get(f"/v1/runs/{run['id']}/predictions?format=csv").content == undisturbed[1]

    return check


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def settings(request, tmp_path_factory):
    """Of a store that one module's tests share."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return {"data_dir": tmp_path_factory.mktemp("data"), "database_url": url}


@pytest.fixture(scope="module")
def lone_api(settings):
    """The API without a worker."""
    with serving(settings, workers=0) as api:
        yield api
