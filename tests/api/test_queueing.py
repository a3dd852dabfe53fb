"""Projects take turns at the child processes."""

import asyncio
import threading

import pytest
from starlette.requests import ClientDisconnect

from foldwise.api.errors import ProblemError
from foldwise.api.queueing import Line


async def stays():
    await asyncio.Future()


async def leaves():
    return {"type": "http.disconnect"}


def test_a_project_that_is_shut_out_gets_the_spare_and_then_all_take_turns():
    async def scenario():
        line, begun, release = Line(1, 10), asyncio.Queue(), {}
        loop = asyncio.get_running_loop()

        def work(name):
            release[name] = threading.Event()
            return lambda _: (loop.call_soon_threadsafe(begun.put_nowait, name), release[name].wait())

        names = ["a1", "a2", "a3", "b1", "b2", "c1"]
        tasks = [asyncio.create_task(line.serve(name[0], stays, work(name))) for name in names]
        order = sorted([await begun.get(), await begun.get()])
        for place in range(4):
            release[order[place]].set()
            order.append(await begun.get())
        for event in release.values():
            event.set()
        await asyncio.gather(*tasks)
        return order

    assert asyncio.run(scenario()) == ["a1", "b1", "c1", "a2", "b2", "a3"]


def test_a_waiting_request_that_is_abandoned_or_overdue_is_never_begun():
    async def scenario():
        line, release, begun = Line(1, 10, patience=0.01), threading.Event(), []
        first = asyncio.create_task(line.serve("a", stays, lambda _: release.wait()))
        await asyncio.sleep(0)
        with pytest.raises(ClientDisconnect):
            await line.serve("a", leaves, begun.append)
        with pytest.raises(ProblemError) as refusal:
            await line.serve("a", stays, begun.append)
        release.set()
        await first
        return refusal.value.problem.code, begun, await line.serve("a", stays, lambda _: "served")

    assert asyncio.run(scenario()) == ("service_busy", [], "served")
