"""A store that the first Foldwise wrote opens whole, and answers as it did then."""

import json
from contextlib import closing

from foldwise.settings import Settings
from foldwise.store.store import Store
from tests.support.kept_stores import assert_still_holds, restore
from tests.support.queueing import attempt_next
from tests.support.service import serving


def test_it_opens_whole_at_head(store_settings):
    folder = store_settings["data_dir"]
    restore(folder, store_settings["database_url"], "first_schema", "0001")
    replies = json.loads((folder / "replies.json").read_text())
    runs = {reply["status"]: reply for *_, reply in replies if "status" in reply}
    assert runs.keys() == {"succeeded", "failed", "cancelled", "queued"}
    with serving(store_settings, workers=0) as api:
        for method, path, body, then in replies:
            assert_still_holds(then, api.request(method, path, json=body).raise_for_status().json(), path)
        with closing(Store.open(Settings(**store_settings))) as store:
            attempt_next(store)
        assert api.ended(runs["queued"]["id"])["status"] == "succeeded"
