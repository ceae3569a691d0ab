"""Recordings open anywhere, at any later time, and whatever became of their writer."""

import gzip
import json
import shutil
import zlib

import workshop
from harness import PROFTOP, SOURCE, answers, needs, wait_until

RECORDINGS = SOURCE / "tests/recordings"


class Committed(workshop.TestCase):
    """Each version adds a recording and what it must say. Neither may ever be changed."""

    def test_every_version_still_opens(self) -> None:
        paths = sorted(RECORDINGS.glob("*.proftop"))
        self.assertTrue(paths)
        for path in paths:
            expected = json.loads(path.with_suffix(".json").read_text())
            copy = shutil.copy(path, self.dir)
            for kind, (total, function, cum) in expected["profiles"].items():
                report = self.report("-t", kind, copy)
                self.assertEqual((report.total, report.cum(function)), (total, cum), (path, kind))
                self.assertNotIn("cut off", report.stderr)
            states = {thread["name"]: thread["state"] for thread in self.threads(copy)}
            self.assertEqual(states, expected["threads"])

    def stream_text(self) -> bytes:
        return gzip.decompress((RECORDINGS / "version-1.proftop").read_bytes())

    def test_cut_anywhere_opens_up_to_the_cut(self) -> None:
        whole = (RECORDINGS / "version-1.proftop").read_bytes()
        totals = []
        for size in (len(whole) * 6 // 10, len(whole) * 9 // 10, len(whole) - 1):
            report = self.report("-t", "wall", "-", input=whole[:size])
            self.assertIn("cut off", report.stderr)
            totals.append(report.total)
        self.assertLess(totals[0], totals[1])
        self.assertEqual(totals[2], self.report("-t", "wall", "-", input=whole).total)

    def test_newer_version_is_refused_by_name(self) -> None:
        newer = self.stream_text().replace(b'"version":1', b'"version":99', 1)
        path = self.write("new.proftop", gzip.compress(newer))
        self.assert_refused(["report", path], "version 99", "upgrade")

    def test_convert_can_keep_only_the_end(self) -> None:
        whole = shutil.copy(RECORDINGS / "version-1.proftop", self.dir)
        self.proftop("convert", "--last", 0.5, "-o", "end.proftop", whole)
        end = self.report("-t", "wall", "end.proftop").total
        self.assertEqual(end, self.report("-t", "wall", "--last", 0.5, whole).total)
        self.assertLess(0, end)
        self.assertLess(end, self.report("-t", "wall", whole).total)

    @needs("socat")
    def test_one_way_replay_ends(self) -> None:
        lines = self.stream_text().splitlines(keepends=True)
        path = self.write("stream", b"".join(lines[:-1]))
        self.start("socat", "-U", "UNIX-LISTEN:s,fork", f"OPEN:{path}")
        wait_until(lambda: answers(self.dir / "s"), "socat")
        report = self.report("-t", "wall", "s")
        self.assertEqual(report.total, self.report("-t", "wall", path).total)
        self.assertIn("broke", report.stderr)


class Fresh(workshop.TestCase):
    def test_needs_no_binaries(self) -> None:
        shutil.copy(workshop.program(), self.dir)
        host = self.start_workshop(self.dir / "workshop")
        self.proftop("record", "-o", "a.proftop", "-o", "a.folded", host.socket)
        host.stop()
        (self.dir / "workshop").unlink()
        converted = self.proftop("convert", "-o", "-", "a.proftop").stdout
        self.assertEqual(converted, (self.dir / "a.folded").read_text())
        self.assertIn("hot_loop", converted)
        self.assertIn("wait_for_lock", self.proftop("threads", "a.proftop").stdout)

    def test_survives_its_writer(self) -> None:
        host = self.start_workshop()
        path = self.dir / "a.proftop"
        record = self.start(PROFTOP, "record", "-d", 500, "-o", path, host.socket)

        def ticks() -> int:
            return zlib.decompressobj(wbits=31).decompress(path.read_bytes()).count(b'"tick"')

        wait_until(lambda: path.exists() and ticks() >= 2, "the recording to grow")
        record.stop()
        report = self.report("-t", "wall", path)
        self.assertTrue(report.cum("nap"))
        self.assertIn("cut off", report.stderr)

    @needs("socat")
    def test_through_a_forwarded_socket(self) -> None:
        host = self.start_workshop()
        self.start("socat", "UNIX-LISTEN:far,fork", f"UNIX-CONNECT:{host.socket}")
        wait_until(lambda: answers(self.dir / "far"), "socat")
        self.assertTrue(self.report("-t", "wall", "-d", 0.3, "far").cum("nap"))
