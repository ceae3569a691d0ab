"""What the kernel allows of perf events, for the tests that need them."""

import unittest
from pathlib import Path

from harness import IS_ROOT

PARANOIA_FILE = Path("/proc/sys/kernel/perf_event_paranoid")
PARANOIA = int(PARANOIA_FILE.read_text()) if PARANOIA_FILE.exists() else None

needs_perf_events = unittest.skipIf(
    PARANOIA is None or PARANOIA > 2, "the kernel refuses perf events to an ordinary user"
)
needs_kernel_samples = unittest.skipIf(
    PARANOIA is None or (PARANOIA > 1 and not IS_ROOT), "perf events may not sample the kernel"
)
