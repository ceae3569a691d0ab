"""What it costs to be looked at: by a viewer, and by a scraper."""

import statistics
import time
import urllib.request

from collector import SETTLE_SECONDS, percent_of_a_core
from figures import verdict
from findings import make_days
from rig import Rig, free_port, listens, wait_for

TARGETS_MS = {"/metrics": 20, "/debug/pprof/heap": 100}


def demo_with_viewer(rig: Rig) -> None:
    no_polls = {"PROFTOP_PROBES": "cpu,heap,mmap,locks,threads,turns,fds"}
    cases = {"beside the demo server, with a viewer": {}, "  without the offcpu probe": no_polls}
    for title, settings in cases.items():
        with rig.host(rig.build / "tui/demo/demo-server", watched=True, **settings) as host:
            viewer = host.start_viewer()
            time.sleep(SETTLE_SECONDS)
            (share,) = percent_of_a_core([host.collector()])
            verdict(title, share, 1, "%")
        viewer.wait()


def milliseconds_to_get(url: str) -> float:
    began = time.monotonic()
    with urllib.request.urlopen(url) as page:
        page.read()
    return 1000 * (time.monotonic() - began)


def scrapes_of_a_day(rig: Rig) -> None:
    days = make_days(rig)
    print("\nA scrape, with a day of history: the median of 9, by the wall clock")
    for title, (day, _) in days.items():
        port = free_port()
        with rig.host(rig.proftop, "serve", "--listen", f"127.0.0.1:{port}", day, watched=False):
            wait_for(lambda: listens(port), "proftop serve")
            for path, target in TARGETS_MS.items():
                times = [milliseconds_to_get(f"http://127.0.0.1:{port}{path}") for _ in range(9)]
                verdict(f"{title}: {path}", statistics.median(times), target, " ms")
