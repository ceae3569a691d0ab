"""The tags and turns of the committed recordings. test_recordings.py checks the rest of them."""

import json
import shutil

import harness

RECORDING = harness.SOURCE / "tests/recordings/version-1-tags.proftop"


class Committed(harness.TestCase):
    def test_tags_and_turns_still_open(self):
        expected = json.loads(RECORDING.with_suffix(".json").read_text())
        copy = shutil.copy(RECORDING, self.dir)
        for question, groups in expected["groups"].items():
            kind, key = question.split()
            report = self.report("-t", kind, "--group", key, copy)
            self.assertEqual({name: report.cum(name) for name in groups}, groups, question)
        turns = json.loads(self.proftop("slow", "--json", copy).stdout)
        self.assertEqual({key: turns[key] for key in expected["turns"]}, expected["turns"])
