"""What it costs the collector to name the targets of waits."""

import time
from contextlib import ExitStack

from collector import SETTLE_SECONDS, percent_of_a_core
from figures import verdict
from rig import HERE, Rig

CASES = [
    ("an event loop on 20 sockets", "serve", 20),
    ("an event loop on 10,000 sockets", "serve", 10000),
    ("a new connection for each poll, beside those", "reconnect", 10000),
    ("the same for each epoll", "reconnect-epoll", 10000),
    ("1,000 threads parked on sockets and pipes", "readers", 1000),
]


def wait_targets(rig: Rig) -> None:
    program = rig.compile(HERE / "waits.c")
    with ExitStack() as stack:
        hosts = [stack.enter_context(rig.host(program, name, amount)) for _, name, amount in CASES]
        for host in hosts:
            assert host.process.stdout
            host.process.stdout.readline()
        time.sleep(SETTLE_SECONDS)
        shares = percent_of_a_core([host.collector() for host in hosts])
        print("\nThe collector's CPU, beside waits that have targets")
        for (title, _, _), share in zip(CASES, shares):
            verdict(title, share, 1, "%")
