"""What timing turns and spans costs: for each one, and in a server's throughput."""

import statistics
import time

from collector import percent_of_a_core
from figures import spread, verdict, verdict_of_ratios
from rig import HERE, Rig, free_port
from servers import NGINX, REDIS, one_set, redis_command
from tools import PLAIN, Tool, probes_with_own_clock

ALL_BUT_TURNS = "cpu,offcpu,heap,mmap,locks,threads,fds"


def turn_and_span(rig: Rig) -> None:
    program = rig.compile(HERE / "turn_costs.c")
    runs = [rig.run(program, env=rig.preload()).split() for _ in range(rig.rounds)]
    print("\nAdded by the probes")
    verdict("a turn", statistics.median(float(run[0]) for run in runs), 100, " ns")
    verdict("a span", statistics.median(float(run[1]) for run in runs), 50, " ns")


def turns_in_servers(rig: Rig) -> None:
    library = {"LD_PRELOAD": str(probes_with_own_clock(rig))}
    timed = Tool("with turns", library, has_probes=True)
    untimed = Tool("without", {**library, "PROFTOP_PROBES": ALL_BUT_TURNS}, has_probes=True)
    for work in REDIS, NGINX:
        tools, ratios = [PLAIN, timed, untimed], []
        for _ in range(3 * rig.rounds):
            tools = tools[1:] + tools[:1]
            rates = one_set(rig, work, tools, 24)
            ratios.append(rates[timed.name][0] / rates[untimed.name][0])
        print(f"\n{work.title}: throughput with turns to that without, {spread(ratios)}")
        verdict_of_ratios("  throughput", ratios, 0.995)


def idle_loop(rig: Rig) -> None:
    """An idle redis still takes ten turns a second, so the collector keeps looking."""
    with (
        rig.host(*redis_command(rig, free_port())) as timed,
        rig.host(*redis_command(rig, free_port()), PROFTOP_PROBES=ALL_BUT_TURNS) as untimed,
    ):
        time.sleep(10)
        shares = percent_of_a_core([timed.collector(), untimed.collector()])
    print(f"\nThe collector beside an idle redis: {shares[0]:.2f}% of a core, "
          f"and {shares[1]:.2f}% without turns")
