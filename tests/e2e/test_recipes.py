"""The output that the README and the recipes show is what proftop prints."""

import re

import harness

RECORDINGS = harness.SOURCE / "tests/gallery/recordings"


def unwrapped(text):
    return " ".join(text.split())


def as_on_its_own_day(text):
    """On any day but that of the recording, a time has its date before it."""
    return re.sub(r"\d{4}-\d\d-\d\d (?=\d\d:\d\d)", "", text)


class Recipes(harness.TestCase):
    def output_of(self, words):
        paths = [RECORDINGS / word if word.endswith(".proftop") else word for word in words]
        output = self.proftop(*paths, env={"TZ": "UTC"}, privileged=True).stdout
        return as_on_its_own_day(unwrapped(output))

    def test_each_example_is_the_start_of_the_real_output(self):
        page = (harness.SOURCE / "docs/recipes.md").read_text()
        examples = re.findall(r"^\$ proftop ([^\n]+)\n(.+?)(?=^\$ |^```)", page, re.M | re.S)
        self.assertEqual(len(examples), page.count("$ proftop"))
        for command, shown in examples:
            with self.subTest(command):
                shown = unwrapped(shown)
                self.assertEqual(self.output_of(command.split())[: len(shown)], shown)

    def test_the_readme_opens_with_the_problems_of_the_demo(self):
        page = (harness.SOURCE / "README").read_text()
        problems = re.findall(r"^    \d\. .+?\n\n", page, re.M | re.S)
        self.assertEqual(len(problems), 2)
        output = self.output_of(["why", "demo.launched.proftop"])
        for problem in problems:
            self.assertIn(unwrapped(problem), output)
