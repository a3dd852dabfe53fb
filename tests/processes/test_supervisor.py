"""The supervisor ends a child for each of its reasons, and for no other."""

import threading

import psutil
import pytest

from foldwise.processes import supervisor
from foldwise.processes.starting import FRESH
from foldwise.processes.supervisor import Caps, Child, ChildLostError, Pool
from tests.support.service import wait_until


def start():
    return Child(FRESH, "tests.support.obedient")


def ask(child, order, **caps):
    with child.working(Caps(**caps)) as pipe:
        pipe.send_bytes(order)
        return pipe.recv()


def cause_of(child, order, **caps):
    with pytest.raises(ChildLostError) as lost:
        ask(child, order, **caps)
    assert not child._handle.is_running()
    return lost.value.cause


def test_caps_and_a_hang_up():
    unwanted = threading.Event()
    unwanted.set()
    assert cause_of(start(), b"hog", memory_bytes=250 * 2**20) == "memory"
    assert cause_of(start(), b"hang", seconds=0.01) == "time"
    assert cause_of(start(), b"hang", unwanted=unwanted) == "unwanted"


def test_a_child_that_stops_in_the_middle_of_a_message(monkeypatch):
    monkeypatch.setattr(supervisor, "STOPPED_SECONDS", 0.2)
    child = start()
    child._handle.suspend()
    assert cause_of(child, bytes(10 * 2**20)) == "stopped"


def test_a_pool_keeps_a_child_until_it_is_stopped():
    pool = Pool(start, 2**30)

    def lend():
        with pool.lending() as child:
            assert ask(child, b"four") == 4
            return child._handle

    first = lend()
    assert lend() == first
    first.suspend()
    wait_until(lambda: first.status() == psutil.STATUS_STOPPED, "the signal")
    second = lend()
    assert (first.is_running(), second.is_running()) == (False, True)
    pool.close()
    assert not second.is_running()
