import pytest

from foldwise.services.keys import create_key
from tests.support.in_process import serving_here


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """A service that needs its `key`, and has no worker."""
    with serving_here({"data_dir": tmp_path_factory.mktemp("keyed")}) as api:
        api.key = create_key(api.store, "team")
        yield api
