import pytest

from tests.support.scripts import REQUEST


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


@pytest.fixture
def store_settings(tmp_path):
    """SQLite alone, for what a worker does alike on both databases."""
    return {"data_dir": tmp_path / "data"}
