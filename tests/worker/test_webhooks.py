"""Webhooks, as a real receiver gets them and the specification's own library verifies them."""

import time
from dataclasses import replace
from email.utils import formatdate

import pytest
from sqlalchemy import select, update
from standardwebhooks import Webhook, WebhookVerificationError

from foldwise.services.runs import cancel_run
from foldwise.settings import Settings
from foldwise.store import deliveries
from foldwise.store.tables import runs
from foldwise.worker import webhooks
from tests.support.queueing import EXPIRED, attempt_next, claim, enqueue
from tests.support.receiver import SECRET, receiving


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def store_settings(request, receiver, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if getattr(request, "param", None) else None
    return {"data_dir": tmp_path, "database_url": url, **receiver.settings}


on_both_databases = pytest.mark.parametrize("store_settings", [None, "postgresql"], indirect=True)


def send_due(store):
    """As a worker that has just started, and so remembers nothing."""
    sender = webhooks.Webhooks(store)
    sender.send_due()
    sender.close(seconds=120)


def skip_the_wait(store):
    """How many webhooks were left to send."""
    with store.database.write() as connection:
        return connection.execute(update(runs).where(runs.c.webhook_due.is_not(None)).values(webhook_due=0)).rowcount


def cancelled(project, url):
    return cancel_run(project, enqueue(project, webhook_url=url)).id


@on_both_databases
def test_every_ending_is_told_once(store, project, receiver):
    succeeded = enqueue(project, webhook_url=receiver.url, name='naïve "name"')
    attempt_next(store)
    failed = enqueue(project, webhook_url=receiver.url)
    for _ in range(4):
        claim(store, EXPIRED)
    attempt_next(store)
    expected = {succeeded: "run.succeeded", failed: "run.failed", cancelled(project, receiver.url): "run.cancelled"}
    cancelled(project, None)
    enqueue(project, webhook_url=receiver.url)
    send_due(store)
    assert skip_the_wait(store) == 1
    send_due(store)
    events = {event["data"]["id"]: event for event in receiver.events()}
    assert ({run_id: event["type"] for run_id, event in events.items()}, len(receiver.received)) == (expected, 3)
    assert events[succeeded]["data"]["name"] == 'naïve "name"'
    assert events[failed]["data"]["error"]["code"] == "worker_lost"


@on_both_databases
def test_it_is_retried_under_one_id_and_no_redirect_is_followed(store, project, receiver):
    receiver.statuses += [500, 307]
    cancelled(project, receiver.url)
    with store.database.write() as connection:
        assert deliveries.take(connection, 600), "a sender that then dies"
    send_due(store)
    assert receiver.received == []
    while skip_the_wait(store):
        send_due(store)
    assert [path for path, _, _ in receiver.received] == ["/hook"] * 3
    assert len({(headers["webhook-id"], body) for _, headers, body in receiver.received}) == 1
    assert len(receiver.events()) == 3


@pytest.mark.parametrize(("status", "tries"), [(410, 1), (503, 10)])
def test_it_is_given_up(store, project, receiver, status, tries):
    receiver.statuses += [status] * 99
    cancelled(project, receiver.url)
    while skip_the_wait(store):
        send_due(store)
    assert len(receiver.received) == tries


def due_times(store):
    with store.database.read() as connection:
        return connection.scalars(select(runs.c.webhook_due)).all()


@pytest.mark.parametrize(
    ("retry_after", "seconds"),
    [
        ("3000", 3000),
        (lambda now: formatdate(now + 3001, usegmt=True), 3000),
        (lambda now: time.asctime(time.gmtime(now + 3001)), 3000),
        pytest.param("9" * 5000, 86_400, id="endless"),
        *((useless, 2) for useless in ("0", "-5", "nan", "soon", "Sun, 06 Nov 1994 08:49:37 GMT")),
        (f"Sun, 06 Nov {10**30} 08:49:37 GMT", 2),
    ],
)
def test_a_receiver_can_ask_for_up_to_a_day(store, project, receiver, retry_after, seconds):
    cancelled(project, receiver.url)
    began = time.time()
    receiver.statuses, receiver.retry_after = [429], retry_after(began) if callable(retry_after) else retry_after
    send_due(store)
    (due,) = due_times(store)
    assert began + seconds - 0.01 <= due <= time.time() + 1.2 * (seconds + 1)


def test_webhooks_that_fail_together_do_not_return_together(store, project, receiver):
    receiver.statuses, receiver.retry_after = [503] * 5, "80000"
    for _ in range(5):
        cancelled(project, receiver.url)
    send_due(store)
    # Five draws from 16,000 seconds lie within a minute once in a billion times.
    assert max(due_times(store)) - min(due_times(store)) > 60


def test_either_secret_verifies_it_while_one_replaces_the_other(store, project, receiver):
    new, stranger = "whsec_" + "efgh" * 8, "whsec_" + "ijkl" * 8
    cancelled(project, receiver.url)
    settings = Settings(webhook_hosts=store.settings.webhook_hosts, webhook_secret=f"{new},{SECRET}")
    send_due(replace(store, settings=settings))
    ((_, headers, body),) = receiver.received
    assert [Webhook(new).verify(body, headers)] == receiver.events()
    with pytest.raises(WebhookVerificationError):
        Webhook(stranger).verify(body, headers)


def test_a_host_that_has_left_the_list_gets_nothing(store, project, receiver):
    cancelled(project, receiver.url)
    send_due(replace(store, settings=store.settings.model_copy(update={"webhook_hosts": ("127.0.0.1:1",)})))
    assert (receiver.received, skip_the_wait(store)) == ([], 1)
