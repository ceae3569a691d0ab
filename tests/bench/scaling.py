"""At ten times the usual threads, stacks, tags, descriptors and history, no cost may grow more."""

import time
from contextlib import ExitStack
from pathlib import Path

from collector import SETTLE_SECONDS, percent_of_a_core
from figures import verdict
from findings import SAMPLE_SECONDS, cpu_seconds_of
from rig import HERE, Host, Rig, status_kib

USUAL = {"threads": 1000, "stacks": 1000, "tags": 100, "descriptors": 1000}
TIMES = 1, 10


def say_growth(title: str, costs: list[float], unit: str) -> None:
    verdict(title, costs[1] / costs[0], 10, "x", f"{costs[0]:.3g} to {costs[1]:.3g} {unit}")


def compare_answers(rig: Rig, recordings: list[Path]) -> None:
    for command in "report", "why":
        commands = [(rig.proftop, Path(command), each) for each in recordings]
        least = [min(cpu_seconds_of(*each) for _ in range(5)) for each in commands]
        say_growth(f"  {command}", [1000 * seconds for seconds in least], "ms")


def record(rig: Rig, host: Host) -> Path:
    recording = rig.scratch / f"{host.process.pid}.proftop"
    rig.run(rig.proftop, "record", "-o", recording, host.socket)
    return recording


def compare_hosts(rig: Rig, hosts: list[Host]) -> None:
    collectors = [host.collector() for host in hosts]
    time.sleep(SETTLE_SECONDS)
    say_growth("  the collector's CPU", percent_of_a_core(collectors), "% of a core")
    viewers = [host.start_viewer() for host in hosts]
    time.sleep(3)
    say_growth("  with a viewer", percent_of_a_core(collectors), "% of a core")
    for viewer in viewers:
        viewer.terminate()
        viewer.wait()
    say_growth("  its memory", [status_kib(pid, "RssAnon") / 1024 for pid in collectors], "MiB")


def tenfold(rig: Rig) -> None:
    program = rig.compile(HERE / "many.c", "-ldl")
    for kind, usual in USUAL.items():
        print(f"\nFrom {usual:,} {kind} to {10 * usual:,}")
        with ExitStack() as stack:
            hosts = [stack.enter_context(rig.host(program, kind, usual * times)) for times in TIMES]
            compare_hosts(rig, hosts)
            recordings = [record(rig, host) for host in hosts]
        compare_answers(rig, recordings)
    print("\nFrom a tenth of a day's slices of the demo server to all")
    with rig.host(rig.build / "tui/demo/demo-server") as host:
        time.sleep(SAMPLE_SECONDS)
        sample = record(rig, host)
    days = [rig.scratch / f"tenths-{times}.proftop" for times in TIMES]
    for day, times in zip(days, TIMES):
        rig.run(rig.make("day_of"), sample, day, times)
    compare_answers(rig, days)
