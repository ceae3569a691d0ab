"""redis and nginx under load on loopback. Three copies run side by side and take the load in turn."""

import re
import shutil
import statistics
import subprocess
from contextlib import ExitStack
from typing import Callable

from rig import Rig, Word, cpu_seconds, free_port, listens, spread, status_kib, verdict, wait_for

NGINX = """
daemon off; master_process off; pid nginx-%d.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server { listen 127.0.0.1:%d; location / { return 200 "hello"; } }
}
"""


def redis_command(rig: Rig, port: int) -> list[Word]:
    return ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--logfile", "/dev/null"]


def redis_load(rig: Rig, port: int) -> tuple[float, float]:
    row = rig.run("redis-benchmark", "-p", port, "-t", "set", "-r", 100000, "-n", 400000, "-P", 8, "--csv").splitlines()[-1]
    fields = [field.strip('"') for field in row.split(",")]
    # Its own requests a second are rounded to a quarter of a second of running time.
    return 1 / float(fields[2]), float(fields[6])


def nginx_command(rig: Rig, port: int) -> list[Word]:
    (rig.scratch / f"{port}.conf").write_text(NGINX % (port, port))
    return [shutil.which("nginx") or "/usr/sbin/nginx", "-p", rig.scratch, "-c", f"{port}.conf", "-e", "stderr"]


def nginx_load(rig: Rig, port: int) -> tuple[float, float]:
    text = rig.run("wrk", "-t", 1, "-c", 50, "-d", "1s", "--latency", f"http://127.0.0.1:{port}/")
    (rate,), ((p99, unit),) = re.findall(r"Requests/sec: +(\S+)", text), re.findall(r"99% +([\d.]+)(\w+)", text)
    return float(rate), float(p99) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit]


def compare(rig: Rig, title: str, command: Callable[[Rig, int], list[Word]], load: Callable[[Rig, int], tuple[float, float]]) -> None:
    names, rounds = ["plain", "plain again", "proftop"], 3 * rig.rounds
    ports = {name: free_port() for name in names}
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    with ExitStack() as stack:
        hosts = {name: stack.enter_context(rig.host(*command(rig, port), watched=name == "proftop")) for name, port in ports.items()}
        for port in ports.values():
            wait_for(lambda: listens(port), title)
            load(rig, port)
        pids = hosts["proftop"].collector(), hosts["proftop"].process.pid
        before = [cpu_seconds(pid) for pid in pids]
        for turn in range(rounds):
            for name in names[turn % 3 :] + names[: turn % 3]:
                results[name].append(load(rig, ports[name]))
        collector, server = (cpu_seconds(pid) - old for pid, old in zip(pids, before))
    print(f"\n{title}: ratios to plain, median (middle half) of {rounds} rounds")
    for name in names[1:]:
        rate, p99 = ([ours[i] / plain[i] for ours, plain in zip(results[name], results["plain"])] for i in (0, 1))
        print(f"  {name:<32} throughput {spread(rate)}   p99 {spread(p99)}")
    verdict(f"{title}: throughput lost", 100 * (1 - statistics.median(rate)), 2, "%")
    verdict(f"{title}: p99 added", 100 * (statistics.median(p99) - 1), 2, "%", f"the collector used {100 * collector / server:.2f}% of the server's CPU")


def redis(rig: Rig) -> None:
    compare(rig, "redis", redis_command, redis_load)


def nginx(rig: Rig) -> None:
    compare(rig, "nginx", nginx_command, nginx_load)


def redis_minute(rig: Rig) -> None:
    port, path = free_port(), rig.scratch / "minute.proftop"
    with rig.host(*redis_command(rig, port)) as host:
        wait_for(lambda: listens(port), "redis")
        load = ["redis-benchmark", "-q", "-l", "-p", str(port), "-r", "100000", "-n", "30000"]
        with subprocess.Popen(load, stdout=subprocess.DEVNULL) as client:
            rig.run(rig.proftop, "record", "-d", 60, "-o", path, host.socket)
            client.terminate()
        print()
        verdict("a recording of a minute of busy redis", path.stat().st_size / 1e6, 1, " MB")
        # History can add no more than its budget, whatever it holds by now.
        resident = status_kib(host.collector(), "VmRSS") / 1024
        verdict("collector on redis, and all of history's 32 MiB", resident + 32, 48, " MiB", f"{resident:.1f} MiB after the minute")
