"""What watching for incidents costs, and how soon `why` answers on a day of history."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from figures import verdict
from history import busy_redis
from rig import Host, Rig

WATCH_SECONDS = 130  # Past the first look at all of history.
SAMPLE_SECONDS = 40


def start_hosts(rig: Rig, stack: ExitStack) -> dict[str, Host]:
    return {
        "an idle host": stack.enter_context(rig.standing_by("parked", 0)),
        "1,000 parked threads": stack.enter_context(rig.standing_by("parked", 1000)),
        "the demo server": stack.enter_context(rig.host(rig.build / "tui/demo/demo-server")),
        "busy redis": stack.enter_context(busy_redis(rig)),
    }


def watching_for_incidents(rig: Rig) -> None:
    program = rig.make("watch_cost")
    with ExitStack() as stack:
        watchers = {
            title: subprocess.Popen(
                [str(program), str(host.socket), str(WATCH_SECONDS)], stdout=subprocess.PIPE
            )
            for title, host in start_hosts(rig, stack).items()
        }
        print("\nWatching for incidents, with three conditions")
        for title, watcher in watchers.items():
            share, looks, longest = map(float, watcher.communicate()[0].split())
            note = f"{looks:.0f} looks; a problem is seen within {longest:.0f} s"
            verdict(title, share, 0.05, "%", note)


def cpu_seconds_of(*command: Path) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime


def make_days(rig: Rig) -> dict[str, tuple[Path, float]]:
    """For each host, a recording of a day and the MiB of its history."""
    program = rig.make("day_of")
    with ExitStack() as stack:
        hosts = start_hosts(rig, stack)
        rig.run("sleep", SAMPLE_SECONDS)
        for host in hosts.values():
            rig.run(rig.proftop, "record", "-o", f"{host.process.pid}.proftop", host.socket)
    days = {}
    for title, host in hosts.items():
        day = rig.scratch / f"day-{host.process.pid}.proftop"
        days[title] = day, int(rig.run(program, f"{host.process.pid}.proftop", day, 10)) / 2**20
    return days


def why_on_a_day(rig: Rig) -> None:
    days = make_days(rig)
    print("\nThe CPU time of `why` on a day of history, with reading the file")
    for title, (day, mib) in days.items():
        seconds = min(cpu_seconds_of(rig.proftop, Path("why"), day) for _ in range(3))
        verdict(title, seconds, 1, " s", f"{mib:.1f} MiB of history")
