"""What a busy redis leaves behind: in a recording, and in the collector's memory."""

import json
import subprocess
import time
from contextlib import contextmanager
from typing import Iterator

from figures import verdict
from rig import HERE, Host, Rig, free_port, listens, status_kib, wait_for
from servers import redis_command
from tools import probes_with_own_clock

DAY_SECONDS = 24 * 3600
HASTE = 288


@contextmanager
def busy_redis(rig: Rig, **settings: str) -> Iterator[Host]:
    port = free_port()
    with rig.host(*redis_command(rig, port), **settings) as host:
        wait_for(lambda: listens(port), "redis")
        load = ["redis-benchmark", "-q", "-l", "-p", str(port), "-r", "100000", "-n", "30000"]
        with subprocess.Popen(load, stdout=subprocess.DEVNULL) as client:
            try:
                yield host
            finally:
                client.terminate()


def redis_minute(rig: Rig) -> None:
    path = rig.scratch / "minute.proftop"
    with busy_redis(rig) as host:
        rig.run(rig.proftop, "record", "-d", 60, "-o", path, host.socket)
    print()
    verdict("a recording of a minute of busy redis", path.stat().st_size / 1e6, 1, " MB")


def redis_day(rig: Rig) -> None:
    """History is full after a day. Here a day's ticks and CPU samples come in a few minutes."""
    more_samples = rig.compile(HERE / "more_samples.c", "-shared", "-fPIC", f"-DHASTE={HASTE}")
    libraries = f"{more_samples} {probes_with_own_clock(rig, HASTE)}"
    with busy_redis(rig, LD_PRELOAD=libraries, PROFTOP_SAMPLER="timer") as host:
        collector, resident = host.collector(), []
        for _ in range(4):
            time.sleep(DAY_SECONDS / HASTE / 4)
            resident.append(status_kib(collector, "VmRSS") / 1024)
        peak = status_kib(collector, "VmHWM") / 1024
        report = json.loads(rig.run(rig.proftop, "report", "--json", "--sample-index", "samples", host.socket))
        peak_when_read = status_kib(collector, "VmHWM") / 1024
    print(f"\nA day of redis, {report['total']:,} CPU samples; every six hours: {', '.join(f'{mib:.1f}' for mib in resident)} MiB")
    verdict("the collector's peak memory", peak, 24, " MiB")
    verdict("  once a viewer has read it all", peak_when_read, 24, " MiB")
