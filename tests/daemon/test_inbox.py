"""The queue on which the main thread and the recorder wait."""

import queue
import signal
import threading
import time

import pytest

from specvigil.daemon.host.inbox import Inbox


def test_a_wait_ends_even_if_a_signal_holds_it_up_past_its_time():
    before = signal.signal(signal.SIGUSR1, lambda *_: time.sleep(0.3))
    sender = threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
    sender.start()
    try:
        with pytest.raises(queue.Empty):
            Inbox().get(timeout=0.2)
    finally:
        sender.join()
        signal.signal(signal.SIGUSR1, before)


def test_every_item_arrives_once_and_in_its_senders_order():
    inbox = Inbox()

    def send(name):
        for number in range(2000):
            inbox.put((name, number))

    for name in "ab":
        threading.Thread(target=send, args=[name]).start()
    items = [inbox.get(timeout=60) for _ in range(4000)]
    for name in "ab":
        assert [number for sender, number in items if sender == name] == list(range(2000))
    assert inbox.empty()
