"""The Python whose frames the tests look for. PROFTOP_TEST_PYTHON names another than Debian's."""

import os
import subprocess
import unittest

PYTHON = os.environ.get("PROFTOP_TEST_PYTHON", "/usr/bin/python3")

needs_new_python = unittest.skipIf(
    subprocess.call([PYTHON, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]),
    "needs Python 3.11 or later",
)
