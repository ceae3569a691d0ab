"""Tests that change the machine, and so run only in a guest of ./quickstart test-on."""

from pathlib import Path

from recorded import RecordingCase

if "proftop.guest" not in Path("/proc/cmdline").read_text().split():
    raise SystemExit("these tests change the kernel's settings, so they run only in a guest")


class GuestCase(RecordingCase):
    runs_alone = True

    def set_kernel(self, name, value):
        path = Path("/proc/sys/kernel") / name
        self.addCleanup(path.write_text, path.read_text())
        path.write_text(str(value))
