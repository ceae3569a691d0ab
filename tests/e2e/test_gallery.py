"""proftop why on the gallery's recordings. `./quickstart gallery` runs its programs live."""

import gzip
import json
import re
import sys

import harness

sys.path.append(str(harness.SOURCE / "tests"))
from gallery.rows import RECORDINGS, all_rows  # noqa: E402

KEPT = [(row, mode) for row in all_rows() for mode in row.modes if row.recording(mode).exists()]


class Gallery(harness.TestCase):
    def test_the_first_problem_is_the_planted_one_and_no_twin_has_any(self):
        self.assertTrue(KEPT)
        for row, mode in KEPT:
            with self.subTest(row=row.name, mode=mode):
                done = self.proftop(
                    "why", "--json", *row.why_options, row.recording(mode), privileged=True
                )
                self.assertIsNone(row.mistake(json.loads(done.stdout)))

    def test_each_recording_has_a_row_and_no_path_of_its_machine(self):
        files = set(RECORDINGS.iterdir())
        self.assertEqual(files, {row.recording(mode) for row, mode in KEPT})
        self.assertLess(sum(path.stat().st_size for path in files), 1_500_000)
        for path in files:
            text = gzip.decompress(path.read_bytes()).decode()
            self.assertEqual(re.findall(r'[" ]/(?:tmp|home|root)/[^"]*', text), [], path)
