"""Behind real nginx with the manual's configuration, and what else a proxy, a monitor or another site's page needs."""

import re
import time
from contextlib import contextmanager

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from pydantic import ValidationError

from foldwise import Client
from foldwise.api import dependencies
from foldwise.api.app import describe_app
from foldwise.services.keys import create_key
from foldwise.settings import Settings
from tests.support.fronts import from_the_manual, nginx
from tests.support.in_process import serving_here
from tests.support.service import Api, problem_of

FIT = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "tree"}}
PAGE = "https://app.example"
BROWSER = {"Accept": "text/html,application/xhtml+xml"}


@contextmanager
def behind_nginx(api, locations):
    with nginx(locations.replace("127.0.0.1:8000", f"127.0.0.1:{api.base_url.port}")) as port, Api(port) as front:
        yield front


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """It has no worker, so its runs stay queued."""
    settings = {"data_dir": tmp_path_factory.mktemp("proxied"), "path_prefix": "/foldwise/", "cors_origins": PAGE}
    with serving_here(settings) as api:
        api.key = create_key(api.store, "default")
        api.headers["Authorization"] = f"Bearer {api.key}"
        yield api


@pytest.fixture
def front(service):
    with behind_nginx(service, from_the_manual("nginx")) as front:
        front.headers["Authorization"] = service.headers["Authorization"]
        yield front


def test_a_run_is_found_at_its_location_and_its_events_are_not_held_back(front):
    made = front.post("/foldwise/v1/fits", json=FIT)
    run_id = made.json()["id"]
    assert made.headers["Location"] == f"/foldwise/v1/fits/{run_id}"
    assert front.get(made.headers["Location"]).json()["id"] == run_id
    with front.stream("GET", f"/foldwise/v1/runs/{run_id}/events") as events:
        lines = events.iter_lines()
        assert next(lines) == "event: progress"
        front.post(f"/foldwise/v1/runs/{run_id}/cancel")
        assert "event: end" in list(lines)


def test_a_browser_signs_in_and_every_link_stays_under_the_prefix(front, service):
    run_id = front.ok("/foldwise/v1/fits", **FIT)["id"]
    study = {"space": {"x": {"kind": "int", "low": 0, "high": 1}}, "search": {"kind": "grid"}, "direction": "minimize"}
    study_id = front.ok("/foldwise/v1/studies", **study)["id"]
    with Api(front.base_url.port) as browser:
        browser.headers.update(BROWSER)
        assert 'action="/foldwise/sign-in"' in browser.get("/foldwise/runs").text
        form, own = {"key": service.key, "next": "/runs"}, {"Origin": str(front.base_url).rstrip("/")}
        signed_in = browser.post("/foldwise/sign-in", data=form, headers=own)
        assert signed_in.headers["Location"] == "/foldwise/runs"
        assert [cookie.path for cookie in browser.cookies.jar] == ["/foldwise"]

        seen, ahead = set(), {"/foldwise/"}
        while ahead:
            seen.add(path := ahead.pop())
            reply = browser.get(path)
            assert reply.status_code < 400 or path.endswith("/readyz"), path
            if reply.headers["content-type"].startswith("text/html"):
                links = re.findall(r'\b(href|src|action|data-events)="(/[^"]*)"', reply.text)
                assert all(link.startswith("/foldwise/") for _, link in links), path
                ahead |= {link for kind, link in links if kind in ("href", "src")} - seen
        pages = ("datasets/iris", f"runs/{run_id}", f"studies/{study_id}", "static-offline-docs/swagger-ui-bundle.js")
        assert {f"/foldwise/{page}" for page in pages} <= seen

        uploaded = browser.post("/foldwise/datasets", files={"file": ("a.csv", b"a,b\n1,2\n")}, headers=own)
        assert uploaded.headers["Location"].startswith("/foldwise/datasets/ds_")
        assert browser.post("/foldwise/sign-out", headers=own).headers["Location"] == "/foldwise/sign-in"
        assert not browser.cookies


def test_the_docs_call_the_service_under_the_prefix(front):
    assert "url: '/foldwise/openapi.json'" in front.get("/foldwise/docs").text
    assert front.get("/foldwise/openapi.json").json()["servers"][0] == {"url": "/foldwise"}


def test_the_client_sends_more_than_nginx_takes_by_default(front, service, tmp_path):
    (tmp_path / "long.csv").write_text("a,b\n" + "123456,654321\n" * 100_000)
    with Client(str(front.base_url.join("/foldwise")), key=service.key) as client:
        assert client.datasets.upload(tmp_path / "long.csv").n_rows == 100_000


def test_a_proxy_may_strip_the_prefix(service):
    assert service.post("/v1/fits", json=FIT).headers["Location"].startswith("/foldwise/v1/fits/")
    assert service.get("/static-offline-docs/swagger-ui.css").status_code == 200
    assert service.get("/foldwise").status_code == 200
    assert service.get("/foldwisehealthz").status_code == 404


def test_a_long_wait_ends_before_the_proxy_gives_up(service, monkeypatch):
    assert dependencies.LONGEST_WAIT_SECONDS <= 55
    assert dependencies.Patience(60, None, time.monotonic() - 50).seconds <= 5
    monkeypatch.setattr(dependencies, "LONGEST_WAIT_SECONDS", 0.2)
    with behind_nginx(service, "location / { proxy_pass http://127.0.0.1:8000; proxy_read_timeout 30s; }") as front:
        reply = front.post("/v1/fits", json=FIT, headers={**service.headers, "Prefer": "wait=60"})
    assert (reply.status_code, reply.json()["status"]) == (202, "queued")


def test_without_keys_a_proxy_lets_no_one_in_from_elsewhere(api):
    with behind_nginx(api, "location / { proxy_pass http://127.0.0.1:8000; }") as front:
        for claim in ({}, {"X-Forwarded-For": "127.0.0.1"}):
            assert problem_of(front.get("/v1/datasets", headers=claim), 403)["code"] == "loopback_only"
    # The manual's configuration names the caller, who here is on this machine.
    with behind_nginx(api, from_the_manual("nginx").replace("/foldwise/", "/")) as front:
        assert front.get("/v1/datasets").status_code == 200


@pytest.mark.parametrize("path", ["/healthz", "/", "/docs", "/v1/datasets/iris/file", "/v1/runs/run_1", "/v1/fits"])
def test_head_gives_the_headers_of_get(service, path):
    head, got = service.head(path), service.get(path)
    assert (head.status_code, head.content) == (got.status_code, b"")
    assert all(head.headers.get(name) == got.headers.get(name) for name in ("content-type", "content-length"))


def test_head_on_a_stream_leaves_the_connection_usable(service):
    run_id = service.ok("/v1/fits", **FIT)["id"]
    assert service.head(f"/v1/runs/{run_id}/events").headers["content-type"].startswith("text/event-stream")
    assert service.get("/healthz").status_code == 200


def test_only_a_listed_origin_may_read_replies(service, api):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,prefer"}
    with httpx.Client(base_url=service.base_url, trust_env=False) as page:
        allowed = page.options("/foldwise/v1/fits", headers={"Origin": PAGE, **asking})
        assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, PAGE)
        assert "access-control-allow-credentials" not in allowed.headers
        refused = page.get("/v1/runs", headers={"Origin": PAGE})
        assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, PAGE)
        assert "Location" in refused.headers["access-control-expose-headers"]
    for other, origin in ((service, "https://other.example"), (api, PAGE)):
        assert "access-control-allow-origin" not in other.get("/v1/runs", headers={"Origin": origin}).headers


def test_origins_are_read_as_browsers_write_them():
    given = "HTTPS://App.example:443/, http://localhost:3000"
    assert Settings(cors_origins=given).cors_origins == (PAGE, "http://localhost:3000")


@pytest.mark.parametrize(
    "setting",
    [
        *({"path_prefix": prefix} for prefix in ("foldwise", "//a.example", "/a b", '/a"', "/a/../b", "/v1", "/docs")),
        *({"cors_origins": origin} for origin in ("app.example", "https://app.example/page", "null")),
    ],
)
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(ValidationError, match=next(iter(setting))):
        Settings(**setting)


def test_no_prefix_may_begin_as_one_of_the_service_s_own_paths():
    paths = [route.path for route in iter_route_contexts(describe_app().routes)]
    firsts = {path.split("/")[1] for path in paths} - {""}
    assert {"v1", "models"} < firsts
    for first in firsts:
        with pytest.raises(ValidationError, match="own paths"):
            Settings(path_prefix=f"/{first}")
