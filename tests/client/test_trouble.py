"""Lost answers, proxies, and servers that are newer than the client."""

import socket

import httpx
import pytest

from foldwise import ApiError, Client, ClientError

FIT = {"target": "Species", "model": {"kind": "tree", "max_depth": 1}}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The clock of the module that retries, and no other."""
    clock = type("Clock", (), {"sleep": (taken := []).append})
    monkeypatch.setattr("foldwise.client.connection.time", clock)
    return taken


class LosingAnswers(httpx.HTTPTransport):
    """The service gets every request, but each first answer is lost."""

    loses = False

    def handle_request(self, request):
        response = super().handle_request(request)
        self.loses = not self.loses
        if self.loses:
            response.close()
            raise httpx.ReadError("reset")
        return response


def answering(*responses, **options):
    left = list(responses)
    return Client("http://localhost", transport=httpx.MockTransport(lambda _: left.pop(0)), **options)


def test_a_request_whose_answer_is_lost_takes_effect_once(api, client):
    lossy = Client(str(api.base_url), transport=LosingAnswers())
    dataset = lossy.datasets.upload(b"x\n1\n2\n", name="sent twice")
    assert [each.n_rows for each in client.datasets.list() if each.name == "sent twice"] == [2]
    run = lossy.fit("iris", tags=["sent twice"], **FIT)
    assert [each.id for each in client.runs.list(tag="sent twice")] == [run.id]
    space = {"x": {"kind": "int", "low": 1, "high": 3}}
    study = lossy.studies.create(space=space, search={"kind": "grid"}, direction="maximize")
    assert (lossy.studies.ask(study).trial.number, client.studies.get(study).n_trials) == (0, 1)
    lossy.datasets.delete(dataset)
    with pytest.raises(ApiError, match="dataset_not_found"):
        client.datasets.delete(dataset)


def test_a_callers_own_key_outlasts_the_client(client):
    first, second = (client.fit("iris", idempotency_key="nightly", **FIT) for _ in range(2))
    assert first.id == second.id


def test_passing_trouble_is_waited_out(pauses):
    health = httpx.Response(200, json={"status": "ok", "version": "9"})
    client = answering(httpx.Response(502), httpx.Response(429, headers={"Retry-After": "7"}), health)
    assert (client.health().version, len(pauses), pauses[1]) == ("9", 2, 7)


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (500, 1), (301, 1)])
def test_a_proxys_page_is_an_error_too(pauses, status, tries):
    with pytest.raises(ApiError, match="not as Foldwise does") as raised:
        answering(*(httpx.Response(status, html="<h1>Oops</h1>") for _ in range(3)), retries=2).health()
    assert (raised.value.status, raised.value.code, len(pauses) + 1) == (status, "http_error", tries)


@pytest.mark.parametrize("body", [b"<h1>Welcome</h1>", b"[]", b'{"status": "ok"}', b'{"status": "ok", "version": []}'])
def test_another_programs_reply_is_not_taken_for_ours(body):
    with pytest.raises(ClientError, match="is a Foldwise service"):
        answering(httpx.Response(200, content=body)).health()


def test_a_server_that_is_not_there_is_named_without_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ClientError, match=f"No answer from http://{address}"):
            Client(f"http://me:hunter2@{address}").health()


def test_no_address_is_assumed(monkeypatch):
    monkeypatch.delenv("FOLDWISE_SERVER", raising=False)
    with pytest.raises(ClientError, match="FOLDWISE_SERVER"):
        Client()


def test_events_go_on_after_a_stream_breaks():
    def stream(name, status, rest=""):
        data = f'{{"id": "run_1", "status": "{status}", "progress": {{"done": 1, "total": 2}}}}'
        return httpx.Response(200, text=f": keep-alive\n\nevent: {name}\ndata: {data}\n\n{rest}")

    client = answering(stream("progress", "running", 'event: end\ndata: {"id'), stream("end", "succeeded"))
    assert [event.status for event in client.runs.events("run_1")] == ["running", "succeeded"]


def with_new_fields(node):
    """In each object that the schemas define, which leaves out those that are keyed by a metric's name."""
    if isinstance(node, list):
        return [with_new_fields(each) for each in node]
    if not isinstance(node, dict):
        return node
    is_defined = {"kind", "value", "dataset_id", "confidence", "code"} & node.keys()
    return {name: with_new_fields(value) for name, value in node.items()} | ({"added": [1]} if is_defined else {})


def test_a_newer_servers_reply_is_read(api):
    sent = api.run("cross-validations", data={"dataset_id": "iris"}, **FIT)
    newer = with_new_fields(sent)
    assert answering(httpx.Response(200, json=newer)).runs.get("x").model_dump(mode="json") == sent

    newer["status"] = "archived"
    newer["request"]["split"] = {"kind": "spatial", "radius": 3}
    newer["request"]["model"]["criterion"] = "hellinger"
    newer["request"]["intervals"]["resamples"] = 10**6
    run = answering(httpx.Response(200, json=newer)).runs.get("x")
    assert (run.status, run.request.split.radius, run.request.model.criterion) == ("archived", 3, "hellinger")
    assert (run.request.intervals.resamples, run.created_at.tzname()) == (10**6, "UTC")
    assert run.result.metrics["accuracy"].value == sent["result"]["metrics"]["accuracy"]["value"]

    other = answering(httpx.Response(200, json=sent | {"kind": "forecast", "result": {"steps": 3}})).runs.wait("x")
    assert (other.kind, other.result) == ("forecast", {"steps": 3})
