"""Without keys, only this machine's own programs are served. The foreign names here are only ever headers."""

import pytest

from foldwise.api.hosts import KeylessRules, is_loopback
from tests.support.service import problem_of

LOCAL, OPEN = KeylessRules(False, ()), KeylessRules(True, ("api",))
WITH_PAGES = KeylessRules(False, (), ("*", "http://localhost:3000"))


@pytest.mark.parametrize(
    ("rules", "client", "host", "origin", "code"),
    [
        (LOCAL, "127.0.0.1", "localhost:8000", None, None),
        (LOCAL, "::1", "[::1]:8000", "http://[::1]:8000", None),
        (LOCAL, "::ffff:127.0.0.1", "LOCALHOST", None, None),
        (LOCAL, "127.0.0.1", None, None, None),
        (LOCAL, "127.0.0.1", "127.0.0.1:8000", "http://localhost:8000", None),
        (LOCAL, "192.0.2.1", "localhost", None, "loopback_only"),
        (LOCAL, "", "localhost", None, "loopback_only"),
        *(
            (LOCAL, "127.0.0.1", host, None, "foreign_host")
            for host in (
                *("", "a.example", "localhost.example", "127.0.0.1.example", "192.0.2.1", "0.0.0.0"),
                *("a.example@localhost", "localhost/a.example", "localhost:port", "[::1"),
            )
        ),
        *(
            (LOCAL, "127.0.0.1", "localhost:8000", origin, "foreign_origin")
            for origin in (
                "null",
                "",
                "http://a.example:8000",
                "http://localhost:3000",
                "http://localhost:8000.example",
            )
        ),
        (WITH_PAGES, "127.0.0.1", "localhost:8000", "http://localhost:3000", None),
        (WITH_PAGES, "127.0.0.1", "localhost:8000", "http://a.example", "foreign_origin"),
        (OPEN, "192.0.2.1", "192.0.2.2:8000", None, None),
        (OPEN, "192.0.2.1", "api:8000", "http://api:8000", None),
        (OPEN, "192.0.2.1", "a.example", "http://a.example", "foreign_host"),
        (OPEN, "192.0.2.1", "api:8000", "http://localhost:8000", "foreign_origin"),
    ],
)
def test_rules(rules, client, host, origin, code):
    refusal = rules.refusal(client, host, origin)
    assert (refusal and refusal.code) == code


def test_addresses_that_may_be_bound():
    hosts = ["127.0.0.1", "127.0.0.2", "::1", "localhost", "", "0", "0.0.0.0", "::", "192.0.2.1", "a.example"]
    assert list(filter(is_loopback, hosts)) == hosts[:4]


@pytest.mark.parametrize("path", ["/v1/datasets", "/healthz", "/docs", "/metrics", "/nothing"])
@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "a.example"}, "foreign_host"),
        ({"Origin": "https://a.example"}, "foreign_origin"),
        ({"X-Forwarded-For": "192.0.2.1"}, "loopback_only"),
        ({"X-Forwarded-For": "127.0.0.1", "X-Real-IP": "192.0.2.1"}, "loopback_only"),
        ({"Forwarded": 'for="[::1]:4711", For=192.0.2.1;proto=https'}, "loopback_only"),
        ({"Via": "1.1 proxy"}, "loopback_only"),
    ],
)
def test_the_service_keeps_to_them(api, path, headers, code):
    assert problem_of(api.get(path, headers=headers), 403)["code"] == code


@pytest.mark.parametrize("headers", [{"X-Forwarded-For": "::1", "Via": "1.1 a"}, {"Forwarded": 'for="[::1]:4711"'}])
def test_a_proxy_may_name_a_caller_on_this_machine(api, headers):
    assert api.get("/v1/runs", headers=headers).status_code == 200


def test_the_docs_page_may_call_the_service(api):
    assert api.get("/v1/runs", headers={"Origin": f"http://127.0.0.1:{api.base_url.port}"}).status_code == 200
