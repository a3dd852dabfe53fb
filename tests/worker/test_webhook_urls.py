"""Which URLs a webhook may have. Nothing is sent here."""

import pytest
from pydantic import ValidationError

from foldwise.errors import InvalidInputError
from foldwise.services.webhooks import check_url
from foldwise.settings import Settings
from tests.support.receiver import SECRET

ALLOWING = Settings(webhook_hosts="Hooks.test, ci.test:8443,tls.test:443,[::1]", webhook_secret=SECRET)


def refusal(settings, url):
    try:
        return check_url(settings, url)
    except InvalidInputError as error:
        return error.code


@pytest.mark.parametrize(
    ("code", "urls"),
    [
        (None, ["http://HOOKS.test:81/a?b", "https://ci.test:8443", "https://tls.test/", "http://[::1]:9/"]),
        (
            "webhook_host_not_allowed",
            ["http://ci.test", "http://tls.test", "http://hooks.test.other.test", "http://other.test#hooks.test"],
        ),
        (
            "invalid_webhook_url",
            ["", "hooks.test", "ftp://hooks.test", "http://hooks.test@other.test", "http://hooks.test:99999"],
        ),
        ("invalid_webhook_url", ["http://hooks.test/\0", "http://hooks.test/\r\nX: y", "http://hooks.test/\ud800"]),
    ],
)
def test_a_url_needs_a_listed_host(code, urls):
    assert {url: refusal(ALLOWING, url) for url in urls} == dict.fromkeys(urls, code)


def test_no_host_is_listed_by_default():
    assert refusal(Settings(), "http://hooks.test") == "webhook_host_not_allowed"


@pytest.mark.parametrize(
    ("hosts", "secret", "fault"),
    [("https://a.test", SECRET, "is no host"), ("a.test", None, "need a secret"), ("a.test", "short", "need a secret")],
)
def test_settings_that_cannot_work_are_refused(hosts, secret, fault):
    with pytest.raises(ValidationError, match=fault):
        Settings(webhook_hosts=hosts, webhook_secret=secret)
