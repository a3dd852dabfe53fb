"""A request that offers HTTP/2, as Java's own client does, keeps its body however its bytes arrive."""

import asyncio
import socket
import threading
from http.client import HTTPResponse

import pytest
import uvicorn

from foldwise.api.upgrades import DecliningUpgrades
from tests.support.service import free_port, wait_until

OFFER = (
    b"POST /a?b=c HTTP/1.1\r\nHost: h\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: A\r\n"
)
BODIES = [b"Content-Length: 5\r\n\r\nhello", b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"]


async def echo(scope, receive, send):
    body, message = scope["query_string"], {"more_body": True}
    while message.get("more_body"):
        message = await receive()
        body += message.get("body", b"")
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": body})


@pytest.fixture(scope="module")
def port():
    config = uvicorn.Config(echo, port=free_port(), http=DecliningUpgrades, ws="none", lifespan="off", log_config=None)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=asyncio.run, args=(server.serve(),))
    thread.start()
    wait_until(lambda: server.started, "the server")
    yield config.port
    server.should_exit = True
    thread.join()


def test_the_service_reads_the_body(api):
    offer = {"Connection": "Upgrade", "Upgrade": "h2c"}
    body = {"actual": [1, 2], "predicted": [1, 3], "metrics": ["mae"]}
    assert api.post("/v1/scores/regression", json=body, headers=offer).json()["metrics"]["mae"]["value"] == 0.5


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("step", [1, 1000])
def test_the_body_arrives_and_the_connection_serves_again(port, body, step):
    request = OFFER + body
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for _ in range(2):
            for start in range(0, len(request), step):
                connection.sendall(request[start : start + step])
            response = HTTPResponse(connection)
            response.begin()
            assert (response.status, response.read()) == (200, b"b=chello")
