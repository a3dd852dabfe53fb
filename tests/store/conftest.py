from contextlib import closing

import pytest

from foldwise.services.built_ins import open_project
from foldwise.settings import Settings
from foldwise.store.store import Store


@pytest.fixture
def store(store_settings):
    with closing(Store.open(Settings(**store_settings))) as opened:
        yield opened


@pytest.fixture
def project(store):
    return open_project(store)
