"""A service's way from no keys to keys, and from keys to none that is valid."""

import hashlib
import os
import subprocess

import pytest
from sqlalchemy import select

from foldwise.errors import FoldwiseError
from foldwise.services import keys
from foldwise.services.keyring import Keyring
from foldwise.store.key_tables import api_keys
from tests.support.in_process import serving_here
from tests.support.keys import with_key
from tests.support.service import FOLDWISE, problem_of


def refusal(call, *arguments):
    with pytest.raises(FoldwiseError) as raised:
        call(*arguments)
    return raised.value.code


def test_keys_take_effect_on_a_running_service(tmp_path):
    def keys_command(*arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("FOLDWISE_")}
        environment["FOLDWISE_DATA_DIR"] = str(tmp_path)
        return subprocess.run([*FOLDWISE, "keys", *arguments], env=environment, capture_output=True, text=True)

    with serving_here({"data_dir": tmp_path}, built_ins=("iris", "adult")) as api:
        early = "/v1/datasets/" + api.upload(b"x\n1\n")["id"]

        made = keys_command("create", "--project", "fraud", "--name", "nightly job")
        (key,) = made.stdout.split()
        assert "--project default" in made.stderr
        assert f"{tmp_path}/foldwise.db now needs a key" in made.stderr
        keyless = api.get("/v1/datasets")
        assert (problem_of(keyless, 401)["code"], keyless.headers["WWW-Authenticate"]) == ("missing_key", "Bearer")
        with with_key(api, key) as fraud:
            assert {item["id"] for item in fraud.get("/v1/datasets").json()["items"]} == {"iris", "adult"}
            assert fraud.get(early).status_code == 404
            # A key is no cookie, which a page could borrow, so the name and the origin no longer matter.
            foreign = {"Host": "foldwise.example", "Origin": "https://app.example"}
            assert [fraud.get(path, headers=foreign).status_code for path in ("/healthz", "/v1/runs")] == [200, 200]

            made = keys_command("create", "--project", "default")
            assert made.stderr == ""
            with with_key(api, made.stdout.strip()) as default:
                assert default.get(early).status_code == 200

            listed = keys_command("list", "--project", "fraud").stdout
            _, row = listed.splitlines()
            assert (row.split()[1:3], row.endswith("nightly job")) == (["fraud", f"{key[:11]}..."], True)
            for revoked in (row.split()[0], made.stdout.strip()):
                assert keys_command("revoke", revoked).returncode == 0
            assert "revoked" in problem_of(fraud.get("/v1/runs"), 401)["detail"]

        assert problem_of(api.get(early), 401)["code"] == "missing_key"
    assert not any(key.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.usefixtures("project")
def test_no_answer_is_remembered_past_the_command_that_outdates_it(store):
    keyring = Keyring(store)
    assert keyring.look_up(None) is keyring.default_project
    key = keys.create_key(store, "a")
    assert keyring.recall(None) is None
    assert refusal(keyring.look_up, None) == "missing_key"

    assert keyring.look_up(key) is keyring.look_up(keys.create_key(store, "a")) is not keyring.default_project
    keys.revoke_key(store, key)
    assert keyring.recall(key) is None
    assert refusal(keyring.look_up, key) == "invalid_key"
    assert keyring.last_known(key) is keyring.last_known(None) is None


@pytest.mark.usefixtures("project")
def test_a_valid_key_is_remembered(store, monkeypatch):
    key, keyring = keys.create_key(store, "default"), Keyring(store)
    monkeypatch.setattr("foldwise.services.keyring.TRUST_SECONDS", 3600)
    assert keyring.look_up(key) is keyring.recall(key)
    assert keyring.recall(key[:-1]) is keyring.recall(None) is None


@pytest.mark.usefixtures("project")
def test_revoking_the_last_key_leaves_the_service_closed(store):
    key = keys.create_key(store, "default")
    key_id = keys.revoke_key(store, key)
    (record,) = keys.list_keys(store)
    assert keys.revoke_key(store, key_id) == key_id
    assert keys.list_keys(store) == [record]
    with store.database.read() as connection:
        assert connection.scalar(select(api_keys.c.sha256)) == hashlib.sha256(key.encode()).hexdigest()
    assert [refusal(Keyring(store).look_up, given) for given in (None, key)] == ["missing_key", "invalid_key"]


def test_bad_arguments(store):
    for project in ("", " a", "a ", "a\n", "a/b", "a" * 101):
        assert refusal(keys.create_key, store, project) == "invalid_name"
    assert refusal(keys.create_key, store, "a", "two\nlines") == "invalid_name"
    assert [refusal(keys.revoke_key, store, key) for key in ("key_1", "", "\0", "\udcff")] == ["key_not_found"] * 4
    assert not keys.any_key_made(store)
