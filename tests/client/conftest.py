import pytest

from foldwise import Client


@pytest.fixture
def client(api):
    with Client(str(api.base_url), key="") as opened:
        yield opened
