"""proftop serve answers as Go's net/http/pprof does."""

import json
import os
import re
import signal
import time

import workshop
from harness import PROFTOP, answers, free_port, parse_folded, total_under, wait_until
from pprof_file import PprofFile
from workshop import MIB, Server, broken_pipe, receive

PPROF = "/debug/pprof/"


class OfFile(workshop.TestCase):
    def setUp(self) -> None:
        self.server = self.serve(self.write("a.folded", "main;work 3\n"))

    def test_gives_what_it_holds_at_once(self) -> None:
        self.assertEqual(self.server.get(PPROF + "profile?format=folded").text, "main;work 3\n")
        self.server.process.terminate()
        self.assertEqual(self.server.process.finish(), 0)

    def test_checks_the_host_header(self) -> None:
        for host, status in {
            "localhost:9": 200,
            "127.0.0.1": 200,
            "[::1]:6060": 200,
            "example.com:6060": 403,
            "localhost.example.com": 403,
            "127.0.0.1.example.com": 403,
            "localhost:1@example.com": 403,
        }.items():
            self.assertEqual(
                self.server.get("/metrics", headers={"Host": host}).status, status, host
            )

    def test_bad_requests(self) -> None:
        for path, status in {
            "heap?seconds=x": 400,
            "heap?seconds=-1": 400,
            "heap?seconds=1&debug=1": 400,
            "profile?seconds=601": 400,
            "fgprof?seconds=x": 400,
            "profile?format=png": 400,
        }.items():
            answer = self.server.get(PPROF + path)
            self.assertEqual((answer.status, answer.headers["X-Go-Pprof"]), (status, "1"), path)
        self.assertEqual(self.server.get("/elsewhere").status, 404)
        self.assertEqual(self.server.get("/metrics", method="DELETE").status, 405)
        huge = self.server.get(PPROF + "symbol", method="POST", body=b"0x1+" * MIB)
        self.assertEqual(huge.status, 413)

    def test_outlives_the_reader_of_its_log(self) -> None:
        port = free_port()
        with broken_pipe() as log:
            process = self.start(PROFTOP, "serve", "--listen", port, "a.folded", stderr=log)
        wait_until(lambda: process.poll() is not None or answers(port), "the port")
        self.assertEqual(Server(process, port).get("/metrics").status, 200)

    def test_bad_addresses(self) -> None:
        self.assert_refused(["serve", "--listen", "localhost:x", "a.folded"], "HOST:PORT", status=2)
        self.assert_refused(
            ["serve", "--listen", self.server.port, "a.folded"], "in use", "--listen"
        )

    def test_warns_only_when_opened_wider(self) -> None:
        self.assertNotIn("warning", self.server.process.output())
        wide = self.start(PROFTOP, "serve", "--listen", "0.0.0.0:0", "a.folded")
        wide.wait_for_output("/metrics")
        self.assertIn("warning", wide.output())
        server = Server(wide, int(re.findall(r"0\.0\.0\.0:(\d+)", wide.output())[0]))
        self.assertEqual(server.get("/metrics", headers={"Host": "shop:6060"}).status, 200)


class OfHost(workshop.TestCase):
    def setUp(self) -> None:
        self.host = self.start_workshop()
        self.server = self.serve(self.host.socket)

    def stacks(self, path: str) -> dict[tuple[str, ...], int]:
        return parse_folded(self.server.get(f"{PPROF}{path}format=folded").text)

    def test_pages(self) -> None:
        index = self.server.get(PPROF).text
        self.assertNotIn(workshop.CUSTOM_PROFILE, index)
        links = re.findall(r'href="([^"]+)"', index)
        self.assertIn(PPROF + "%3Cwid%20gets%3E", links)
        for link in links:
            if "/profile" not in link and "/fgprof" not in link:
                self.assertEqual(self.server.get(link).status, 200, link)
        self.assertEqual(self.server.get(PPROF + "trace").status, 404)
        self.assertEqual(total_under(self.stacks("%3Cwid%20gets%3E?"), "open_widgets"), 3)

    def test_text_forms(self) -> None:
        for path, pattern in {
            "goroutine?debug=1": r"\Agoroutine profile: total 5\n",
            "threads?debug=2": r'thread \d+ "sleeper"',
            "heap?debug=1&gc=1": r"\Aheap profile: ",
            "mutex?debug=1": r"\A--- mutex:",
            "heap?format=svg": r"<svg",
        }.items():
            self.assertRegex(self.server.get(PPROF + path).text, pattern)
        self.assertIn("children", json.loads(self.server.get(PPROF + "cpu?format=d3").text))

    def test_symbol(self) -> None:
        text = self.server.get(PPROF + "heap?debug=1").text
        address = re.findall(r"#\t(0x\w+)\tkeep_block", text)[0]
        expected = f"num_symbols: 1\n{address} keep_block\n"
        self.assertEqual(self.server.get(f"{PPROF}symbol?0x1+{address}").text, expected)
        posted = self.server.get(PPROF + "symbol", method="POST", body=f"{address}+0x1")
        self.assertEqual(posted.text, expected)

    def test_seconds_gives_the_change(self) -> None:
        self.assertEqual(total_under(self.stacks("heap?"), "keep_block") // MIB, 8)
        self.assertEqual(total_under(self.stacks("heap?seconds=0.2&"), "keep_block"), 0)
        waiting = self.server.send(PPROF + "heap?seconds=500&format=folded")
        # Answered after the first was taken up, and with that one still under way.
        self.assertTrue(total_under(self.stacks("fgprof?seconds=0.3&"), "nap"))
        self.host.send_signal(signal.SIGUSR1)
        self.host.wait_for_output("grown")
        self.host.kill()
        change = parse_folded(receive(waiting).text)
        self.assertEqual(total_under(change, "grow") // MIB, 16)
        self.assertEqual(total_under(change, "keep_block"), 0)

    def scrape(self, path: str) -> PprofFile:
        return PprofFile(self.server.get(PPROF + path).body)

    def test_totals_so_far_have_the_time_of_the_scrape_and_no_duration(self) -> None:
        earlier = self.scrape("profile?seconds=0.3")
        self.assertGreater(earlier.duration, 0)
        for name in ("heap", "allocs", "block", "mutex", "goroutine", "threadcreate", "cpu"):
            profile = self.scrape(name)
            self.assertEqual(profile.duration, 0, name)
            self.assertGreaterEqual(profile.time, earlier.time + earlier.duration, name)
            self.assertLess(profile.time, time.time_ns() + 10**9, name)

    def test_a_change_has_the_time_of_its_end(self) -> None:
        before, change = self.scrape("mutex"), self.scrape("mutex?seconds=0.5")
        self.assertGreater(change.duration, 0)
        self.assertGreaterEqual(change.time - change.duration, before.time)

    def test_totals_so_far_have_only_labels_that_last(self) -> None:
        for name in ("heap", "allocs", "block", "mutex"):
            tags = {"on"} if name in ("block", "mutex") else set()
            self.assertEqual(self.scrape(name).label_keys, {"thread", "process", *tags}, name)
        self.assertIn("tid", self.scrape("goroutine").label_keys)

    def test_a_scrape_keeps_its_length_for_a_comparison(self) -> None:
        self.write("base.pb.gz", self.server.get(PPROF + "mutex").body)
        done = self.proftop("report", "-t", "mutex", "--base", "base.pb.gz", self.host.socket)
        self.assertIn("same duration", done.stdout)

    def test_the_period_follows_a_change_of_rate(self) -> None:
        self.report("--hz", 1000, "--heap-rate", 4096, self.host.socket)
        for path in ("profile?seconds=0.5", "fgprof?seconds=0.5", "cpu", "offcpu"):
            profile = wait_until(lambda: (p := self.scrape(path)).totals[:1] > [0] and p, path)
            samples, total = profile.totals
            self.assertAlmostEqual(samples * profile.period, total, delta=samples, msg=path)
        self.assertEqual(self.scrape("heap").period, 4096)

    def test_bounds_the_profiles_under_way(self) -> None:
        waiting = [self.server.send(PPROF + "profile?seconds=500") for _ in range(32)]
        self.assertEqual(self.server.metrics()["proftop_up"], 1)
        self.assertEqual(self.server.get(PPROF + "heap").status, 503)
        waiting.pop().close()
        wait_until(lambda: self.server.get(PPROF + "heap").status == 200, "a free place")
        self.server.process.terminate()
        self.assertEqual({receive(connection).status for connection in waiting}, {503})
        self.assertEqual(self.server.process.finish(), 0)

    def test_metrics(self) -> None:
        self.server.get(PPROF + "heap")
        metrics = self.server.metrics()
        self.assertEqual(metrics["proftop_threads"], 5)
        self.assertEqual(metrics["proftop_heap_bytes"] // MIB, 8)
        self.assertEqual(metrics[r'proftop_meter_value{name="queue \"depth\""}'], 2.5)
        self.assertEqual(metrics['proftop_meter_events_total{name="jobs"}'], 7)
        states = [value for name, value in metrics.items() if "by_state" in name]
        self.assertEqual(sum(states), 5)
        used = metrics["proftop_cpu_seconds_total"]
        self.assertLess(used, self.timeout)
        wait_until(lambda: self.server.metrics()["proftop_cpu_seconds_total"] > used, "more CPU")

    def test_survives_a_restart(self) -> None:
        self.host.kill()
        wait_until(lambda: self.server.metrics() == {"proftop_up": 0}, "the end")
        self.assertEqual(self.server.get(PPROF + "heap").status, 503)
        again = self.start_host(workshop.program(), 600, "two words", socket=self.host.socket)
        again.wait_for_output("ready")
        wait_until(lambda: self.server.metrics()["proftop_up"], "the new host")
        arguments = self.server.get(PPROF + "cmdline").text.split("\0")
        self.assertEqual(arguments[1:], ["600", "two words"])
        self.assertEqual(total_under(self.stacks("heap?"), "keep_block") // MIB, 8)


class OfProcess(workshop.TestCase):
    def test_a_child_speaks_only_for_itself(self) -> None:
        shell, child = workshop.start_as_child(self)
        server, family = self.serve("-p", child), self.serve("-p", shell.pid)
        for asked, count in (server, 5), (family, 6):
            self.assertIn(f"total {count}\n", asked.get(PPROF + "goroutine?debug=1").text)
            listing = asked.get(PPROF + "goroutine?debug=2").text
            self.assertEqual(len(re.findall(r"^thread ", listing, re.M)), count)
            metrics = asked.metrics()
            self.assertEqual(metrics["proftop_threads"], count)
            self.assertEqual(sum(n for name, n in metrics.items() if "by_state" in name), count)
        self.assertIn('proftop_program_info{name="workshop"}', server.metrics())
        self.assertEqual(server.get(PPROF + "cmdline").text.split("\0")[1:], ["600", "two words"])
        os.kill(child, signal.SIGKILL)
        self.assertEqual(server.process.finish(), 0)
        self.assertEqual(family.metrics()["proftop_up"], 1)

    def test_no_metrics_for_what_only_probes_can_tell(self) -> None:
        host = self.start(workshop.program())
        metrics = self.serve("-p", host.pid).metrics()
        self.assertIn("proftop_rss_bytes", metrics)
        self.assertFalse([name for name in metrics if re.search("heap|mapped|alloc|paused", name)])


class OfCommand(workshop.TestCase):
    def test_a_profile_under_way_gets_what_there_is(self) -> None:
        server = self.serve("--", "sh", "-c", "sleep 600 & wait")
        waiting = server.send(PPROF + "fgprof?seconds=500&format=folded")
        server.get(PPROF + "fgprof?seconds=0.3")
        server.process.terminate()
        answer = receive(waiting)
        self.assertEqual(answer.status, 200)
        self.assertTrue(parse_folded(answer.text))

    def test_lives_as_long_as_the_command(self) -> None:
        server = self.serve("--", workshop.program())
        self.assertEqual(server.metrics()["proftop_up"], 1)
        server.process.terminate()
        self.assertEqual(server.process.finish(), 128 + signal.SIGTERM)
