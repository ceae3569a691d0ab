"""redis, nginx and PostgreSQL: each with a fault, idle, and under a light load. And the demo."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from gallery.rows import LAUNCHED, Row

if TYPE_CHECKING:
    from gallery.stage import Stage

POSTGRESQL = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
# The server's start, and the loading of its data, are left out.
SECONDS = 12
LAST = ["--last", "10"]


def start_redis(stage: "Stage") -> None:
    settings = ["--port", "0", "--unixsocket", "redis.sock", "--save", ""]
    server = ["redis-server", *settings, "--enable-debug-command", "yes"]
    stage.watch(*server, ready="eady to accept connections")
    client = ["redis-cli", "-s", "redis.sock"]
    stage.execute(*client, "debug", "populate", 1_000_000)
    if "idle" not in stage.row.arguments:
        for command in ["get", "key:7"], ["incr", "hits"]:
            stage.start(*client, "-r", -1, "-i", 0.005, *command)
    if "sick" in stage.row.arguments:
        stage.start(*client, "-r", -1, "-i", 1.5, "keys", "*nothing*")


def start_nginx(stage: "Stage") -> None:
    from harness import answers, free_port, wait_until

    port, upstream = free_port(), free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (stage.dir / "nginx.conf").write_text(
        f"""daemon off; worker_processes 2; pid nginx.pid; events {{}}
        http {{ {"".join(f"{kind}_temp_path .;" for kind in kinds)} access_log access.log;
            server {{ listen 127.0.0.1:{port};
                location / {{ proxy_pass http://127.0.0.1:{upstream}; }} }} }}"""
    )
    web = stage.build("web_peers.c")
    stage.start(web, "upstream", upstream, 300 if "sick" in stage.row.arguments else 0)
    stage.watch("nginx", "-e", "stderr", "-p", stage.dir, "-c", "nginx.conf", ready=None)
    wait_until(lambda: answers(port) and answers(upstream), "nginx and its upstream")
    if "idle" not in stage.row.arguments:
        stage.start(web, "clients", port, 50)


def start_postgresql(stage: "Stage") -> None:
    stage.execute(POSTGRESQL / "initdb", "--no-sync", "-D", "data", timeout=120)
    server = [POSTGRESQL / "postgres", "-D", "data", "-k", stage.dir, "-c", "listen_addresses="]
    host = stage.watch(*server, ready="ready to accept connections")
    # Its children have sessions of their own, and only it can end them.
    stage.addCleanup(lambda: (host.send_signal(3), host.finish()))
    bench = [POSTGRESQL / "pgbench", "-h", stage.dir, "postgres"]
    stage.execute(*bench, "-i", "-q")
    if "idle" not in stage.row.arguments:
        stage.start(*bench, "-n", "-c", 4, "-R", 40, "-T", 600)
    if "sick" in stage.row.arguments:
        statements = "begin; lock table pgbench_branches; select pg_sleep(600)"
        stage.start(POSTGRESQL / "psql", "-h", stage.dir, "-c", statements, "postgres")
    time.sleep(1)


def start_demo(stage: "Stage") -> None:
    from harness import DEMO_SERVER

    stage.watch(DEMO_SERVER, ready=None)


def rows(name: str, set_up: Callable[["Stage"], None], **expected: Any) -> list[Row]:
    common: dict[str, Any] = {"set_up": set_up, "seconds": SECONDS, "why_options": LAST}
    return [
        Row(f"{name}-sick", arguments=["sick"], **common, **expected),
        Row(f"{name}-idle", arguments=["idle"], **common),
        Row(f"{name}-light", **common),
    ]


ROWS = [
    *rows("redis", start_redis, kind="stall", summary="keysCommand"),
    *rows("nginx", start_nginx, kind="wait", target=r"^tcp 127\.0\.0\.1:\d+$"),
    *rows("postgresql", start_postgresql, kind="lock", target="^lock in .*Lock"),
    Row("demo", kind="lock", target="mail_lock", modes=[LAUNCHED], seconds=20, set_up=start_demo),
]
