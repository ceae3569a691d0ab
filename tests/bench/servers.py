"""redis and nginx under load on loopback. A copy runs under each tool, and load.c serves them in turn."""

import os
import shutil
import signal
import statistics
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from figures import spread, verdict_of_ratios
from rig import CORES, HERE, Rig, Word, free_port, listens, on_core, wait_for
from tools import PLAIN, PLAIN_AGAIN, Tool, empty_sampler, peers, probes_with_own_clock, stack_copier

WARM_UP_ROUNDS = 2
ASIDE = "proftop, as with a spare core"
# A collector that works only in the warm-ups gets an eighth of the time, so its clock runs fast.
ASIDE_HASTE = 8
NGINX_CONFIGURATION = """
daemon off; master_process off; pid %s; error_log stderr;
events {}
http {
    access_log off; keepalive_requests 2000000000;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server { listen 127.0.0.1:%d; location / { return 200 "hello!"; } }
}
"""


def pid_file(rig: Rig, port: int) -> Path:
    return rig.scratch / f"{port}.pid"


def redis_command(rig: Rig, port: int) -> list[Word]:
    quiet = ["--save", "", "--logfile", "/dev/null"]
    return ["redis-server", "--bind", "127.0.0.1", "--port", port, "--pidfile", pid_file(rig, port), *quiet]


def nginx_command(rig: Rig, port: int) -> list[Word]:
    (rig.scratch / f"{port}.conf").write_text(NGINX_CONFIGURATION % (pid_file(rig, port), port))
    return [shutil.which("nginx") or "/usr/sbin/nginx", "-p", rig.scratch, "-c", f"{port}.conf", "-e", "stderr"]


@dataclass
class Work:
    title: str
    command: Callable[[Rig, int], list[Word]]
    protocol: str


def can_stand_still(collector: int) -> bool:
    caught = Path(f"/proc/{collector}/status").read_text().partition("SigCgt:")[2].split()[0]
    return bool(int(caught, 16) >> (signal.SIGRTMIN - 1) & 1)


@contextmanager
def serving(rig: Rig, work: Work, tool: Tool) -> Iterator[str]:
    """Gives the server as load.c wants it named. The server keeps to one core; a tool's helpers do not."""
    port = free_port()
    path = pid_file(rig, port)
    # As for an ordinary user. Perf events would come stamped ahead of a clock that has stood still.
    settings = {"PROFTOP_SAMPLER": "timer", **tool.env}
    with rig.host(*tool.prefix, *work.command(rig, port), watched=tool.has_probes, **settings) as host:
        wait_for(lambda: listens(port) and path.exists() and path.read_text(), work.title)
        pid = int(path.read_text())
        os.sched_setaffinity(pid, {CORES[-1]})
        if tool.has_probes:
            wait_for(lambda: can_stand_still(host.collector()), "the collector to take SIGRTMIN")
        try:
            yield f"{port}:{host.collector() if tool.has_probes else 0}{':aside' if tool.name == ASIDE else ''}"
        finally:
            os.kill(pid, signal.SIGTERM)
            host.process.wait()


def one_set(rig: Rig, work: Work, tools: list[Tool], count: int) -> dict[str, list[float]]:
    """For each tool, the medians of its ratios of throughput and of p99."""
    load = rig.compile(HERE / "load.c")
    with ExitStack() as stack:
        servers = {tool.name: stack.enter_context(serving(rig, work, tool)) for tool in tools}
        with on_core(CORES[0]):
            text = rig.run(load, work.protocol, WARM_UP_ROUNDS + count, *servers.values())
    rows = [line.split() for line in text.splitlines()[WARM_UP_ROUNDS * len(tools) :]]
    rounds = {name: [row[1:] for row in rows if server.startswith(f"{row[0]}:")] for name, server in servers.items()}
    return {
        tool.name: [
            statistics.median(float(ours[i]) / float(base[i]) for ours, base in zip(rounds[tool.name], rounds[tool.base.name]))
            for i in (0, 1)
        ]
        for tool in tools
    }


def compare(rig: Rig, work: Work, tools: list[Tool], count: int, rounds: int) -> None:
    """A process can be lucky in where its memory lies, so each set of rounds has fresh servers."""
    everyone = [*{tool.base.name: tool.base for tool in [PLAIN, *tools]}.values(), *tools]
    sets = []
    for _ in range(count):
        everyone = everyone[1:] + everyone[:1]
        sets.append(one_set(rig, work, everyone, rounds))
    print(f"\n{work.title}: ratios to plain, median (95% interval) of {count} sets of {rounds} rounds")
    for tool in tools:
        rates, p99s = zip(*(each[tool.name] for each in sets))
        print(f"  {tool.name:<32} throughput {spread(rates)}   p99 {spread(p99s)}", flush=True)
        if tool.has_probes:
            verdict_of_ratios("  throughput", rates, 0.99)
            verdict_of_ratios("  p99", p99s, 1.02)


def measure(rig: Rig, work: Work) -> None:
    proftop = Tool("proftop", {"LD_PRELOAD": str(probes_with_own_clock(rig))}, has_probes=True)
    aside = Tool(ASIDE, {"LD_PRELOAD": str(probes_with_own_clock(rig, ASIDE_HASTE))}, has_probes=True)
    sparse = Tool("proftop, heap rate 2 MiB", {**proftop.env, "PROFTOP_HEAP_RATE": str(2 << 20)}, has_probes=True)
    compare(rig, work, [PLAIN_AGAIN, proftop, aside, sparse, empty_sampler(rig), stack_copier(rig)], 2 * rig.rounds, 24)


REDIS = Work("redis, SET in pipelines of 8", redis_command, "redis")
NGINX = Work("nginx, a fixed reply", nginx_command, "http")
NGINX_STORM = Work("nginx, a new connection for each request", nginx_command, "storm")


def redis(rig: Rig) -> None:
    measure(rig, REDIS)


def nginx(rig: Rig) -> None:
    measure(rig, NGINX)


def nginx_connection_storm(rig: Rig) -> None:
    """What the fds probe adds, to a server that has all the others."""
    library = {"LD_PRELOAD": str(probes_with_own_clock(rig))}
    others = "cpu,offcpu,heap,mmap,locks,threads,turns"
    without = Tool("proftop without fds", {**library, "PROFTOP_PROBES": others}, has_probes=True)
    whole = Tool("proftop, to that without fds", library, has_probes=True, compared_with=without)
    compare(rig, NGINX_STORM, [PLAIN_AGAIN, whole], 2 * rig.rounds, 24)


def servers_under_peers(rig: Rig) -> None:
    for work in REDIS, NGINX:
        compare(rig, work, peers(), rig.rounds, 14)
