"""A version 1 recording opens whole, and a version 1 viewer gets the right totals from today's
collector and recordings. tests/e2e/version_1.py stands for that viewer."""

import json
import shutil

import workshop
from harness import SOURCE
from version_1 import Viewer

RELEASED = SOURCE / "tests/recordings/version-1.proftop"
EXPECTED = json.loads(RELEASED.with_suffix(".json").read_text())
# For each profile of the workshop, a function that has a share of it.
FUNCTIONS = {kind: row[1] for kind, row in EXPECTED["profiles"].items()} | {"allocs": "keep_block"}


class Compatibility(workshop.TestCase):
    def assert_agrees(self, viewer, path):
        """On every measure of every profile, and on the threads."""
        self.assertLessEqual(FUNCTIONS.keys(), viewer.profiles.keys())
        for kind, function in FUNCTIONS.items():
            for measure in viewer.profiles[kind]["measures"]:
                report = self.report("-t", kind, "--sample-index", measure["name"], path)
                expected = (viewer.total(measure), viewer.total(measure, function))
                self.assertEqual((report.total, report.cum(function)), expected, (kind, measure))
                self.assertGreater(report.total, 0, (kind, measure))
        self.assertCountEqual(
            [(row["tid"], row["name"], row["state"]) for row in self.threads(path)],
            [row[:3] for row in viewer.threads],
        )

    def test_the_old_viewer_reads_what_the_release_read(self):
        viewer = Viewer.of_file(RELEASED)
        for kind, (total, function, cum) in EXPECTED["profiles"].items():
            profile = viewer.profiles[kind]
            measure = profile["measures"][profile["default"]]
            self.assertEqual((viewer.total(measure), viewer.total(measure, function)), (total, cum))
        self.assertEqual({name: state for _, name, state, _ in viewer.threads}, EXPECTED["threads"])

    def test_a_version_1_recording_opens_whole(self):
        path = shutil.copy(RELEASED, self.dir)
        self.assert_agrees(Viewer.of_file(RELEASED), path)

    def test_a_version_1_recording_is_still_one_after_convert(self):
        path = shutil.copy(RELEASED, self.dir)
        self.proftop("convert", "-o", "again.proftop", path)
        self.assert_agrees(Viewer.of_file(self.dir / "again.proftop"), path)

    def test_the_old_viewer_reads_a_live_collector(self):
        stream = self.stream(self.start_workshop().socket)
        messages = stream.until("live") + stream.until("tick") + stream.until("tick")
        viewer = Viewer(messages)
        self.assertLessEqual({"past", "tick", "tags"}, viewer.kinds.keys())
        # The host goes on, so today's viewer gets the same messages from a file.
        lines = (json.dumps(message) + "\n" for message in messages)
        self.assert_agrees(viewer, self.write("same.proftop", "".join(lines)))

    def test_the_old_viewer_reads_a_new_recording(self):
        self.proftop("record", "-o", "new.proftop", self.start_workshop().socket)
        viewer = Viewer.of_file(self.dir / "new.proftop")
        self.assertTrue(viewer.is_complete)
        self.assertIn("tags", viewer.kinds)
        self.assert_agrees(viewer, "new.proftop")
