import time
from contextlib import closing

import gevent
import gevent.socket
from gevent.event import Event

from mcs_locust.transport.batches import Batches


def test_work_is_done_in_order_and_a_socket_is_served_in_the_middle_of_a_long_batch():
    batches, done, finished = Batches(), [], Event()
    ours, theirs = gevent.socket.socketpair()

    def long_work():
        done.append("first")
        theirs.send(b"x")
        until = time.perf_counter() + 0.01
        while time.perf_counter() < until:
            pass

    with ours, theirs, closing(gevent.get_hub().loop.io(ours.fileno(), 1, priority=2)) as readable:
        readable.start(lambda: done.append(ours.recv(1)))
        for work in (long_work, lambda: done.append("second"), finished.set):
            batches.add(work)
        assert done == []
        assert finished.wait(10)
    assert done == ["first", b"x", "second"]


def test_work_that_comes_after_a_batch_starts_another():
    batches = Batches()
    for _ in range(2):
        batches.add((done := Event()).set)
        assert done.wait(10)


def test_work_that_raises_does_not_stop_the_rest(monkeypatch):
    batches, done, errors = Batches(), Event(), []
    monkeypatch.setattr(gevent.get_hub(), "print_exception", lambda _, kind, *more: errors.append(kind))
    batches.add(lambda: 1 / 0)
    batches.add(done.set)
    assert done.wait(10)
    assert errors == [ZeroDivisionError]
