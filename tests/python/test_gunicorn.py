"""Django's admin site under gunicorn, both from Debian. A login spends its time on a hash."""

import http.cookiejar
import json
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from harness import answers, free_port, total_under, wait_until
from recorded import RecordingCase
from samplers import needs_perf_events

PYTHON = "/usr/bin/python3"
PASSWORD = "only for this test"
LOGINS, PAGES = 4, 25


class DjangoAdmin(RecordingCase):
    timeout = 300

    def serve(self, start, *flags):
        self.execute(PYTHON, "-m", "django", "startproject", "shop", ".")
        self.execute(PYTHON, "manage.py", "migrate")
        account = "--noinput", "--username", "admin", "--email", "admin@example.com"
        env = {"DJANGO_SUPERUSER_PASSWORD": PASSWORD}
        self.execute(PYTHON, "manage.py", "createsuperuser", *account, env=env)
        port = free_port()
        self.site = f"http://127.0.0.1:{port}/admin/"
        address = "-b", f"127.0.0.1:{port}"
        host = start(PYTHON, "-m", "gunicorn", "--preload", *address, *flags, "shop.wsgi")
        wait_until(lambda: answers(port), "gunicorn")
        return host

    def visit(self, _):
        cookies = http.cookiejar.CookieJar()
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(cookies)
        )
        browser.open(f"{self.site}login/").read()
        token = next(cookie.value for cookie in cookies if cookie.name == "csrftoken")
        form = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": token}
        posted = urllib.parse.urlencode(form).encode()
        browser.open(f"{self.site}login/?next=/admin/", posted).read()
        for _ in range(PAGES):
            self.assertIn(b"admin@example.com", browser.open(f"{self.site}auth/user/").read())

    def load(self):
        with ThreadPoolExecutor(LOGINS) as visitors:
            list(visitors.map(self.visit, range(LOGINS)))

    def ask(self, command, *arguments):
        return json.loads(self.proftop(command, "--json", *arguments).stdout)

    def check_cpu(self, source):
        stacks = self.folded("-t", "cpu", source)
        for function in "ModelAdmin.changelist_view", "PBKDF2PasswordHasher.verify":
            under_handler = total_under(stacks, "WSGIHandler.__call__", function)
            self.assertGreater(under_handler, 0.9 * total_under(stacks, function), function)

    def test_forked_workers_have_frames_and_a_turn_for_each_request(self):
        host = self.serve(self.start_host, "--workers", 2)
        self.load()
        self.check_cpu(host.socket)
        slow = self.ask("slow", "-n", 0, host.socket)["slowest"]
        self.assertTrue([turn for turn in slow if "WSGIHandler.__call__" in turn["stack"]])
        self.assertGreater(self.report("-t", "allocs", host.socket).cum("Template.render"), 0)
        host.terminate()
        self.assertEqual(host.finish(), 0)

    def test_threads_contend_for_the_gil_and_an_idle_pool_is_no_problem(self):
        host = self.serve(self.start_host, "--threads", LOGINS)
        self.load()
        self.check_cpu(host.socket)
        held = self.report("-t", "mutex", "--tag", "on=lock GIL", host.socket)
        self.assertGreater(held.share("WSGIHandler.__call__"), 50)
        names = " ".join(row["name"] for row in self.threads(host.socket))
        self.assertRegex(names, r"ThreadPoolExecutor-\d_0")
        self.proftop("record", "-d", 3, "-o", "idle.proftop", host.socket)
        idle = self.ask("why", "idle.proftop")
        self.assertEqual([each for each in idle if each["kind"] in ("lock", "wait")], [])

    @needs_perf_events
    def test_attached(self):
        host = self.serve(self.start, "--workers", 2)
        self.visit(0)
        recorder = self.start_recorder(host)
        self.load()
        recorder.terminate()
        recorder.finish()
        self.check_cpu(recorder.recording)
