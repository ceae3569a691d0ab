"""Work for Debian's own programs, which are stripped and have no frame pointers.

Each function writes what it needs to a folder. `size` is roughly the seconds of CPU time.
"""

import random
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional

from harness import NGINX_TO_STDERR, Word, answers, find_command, wait_until


@dataclass
class Work:
    command: list[Word]
    client: Optional[Callable[[], None]] = None  # For a server, which SIGTERM then ends.


def sqlite3(folder: Path, size: float) -> Work:
    rows = f"select 1 union all select x + 1 from n where x < {int(250_000 * size)}"
    script = f"""create table t as with recursive n(x) as ({rows})
        select x, hex(randomblob(12)) y from n; create index i on t(y);
        select count(distinct substr(y, 1, 5)) from t where y like '%A%';"""
    return Work(["sqlite3", ":memory:", script])


def xz(folder: Path, size: float) -> Work:
    chance = random.Random(1)
    words = [chance.randbytes(4).hex() for _ in range(5000)]
    (folder / "words").write_text(" ".join(chance.choices(words, k=int(250_000 * size))))
    return Work(["xz", "-T2", "--block-size=500k", "--force", "words"])


def perl(folder: Path, size: float) -> Work:
    turn = 'for (1..5000) { $h{$_} = join ",", sort split //, $_ * 7919; $h{$_} =~ s/1+/x/g }'
    return Work(["perl", "-e", f"while ((times)[0] < {size}) {{ {turn} }}"])


def python3(folder: Path, size: float) -> Work:
    turn = "sorted(json.loads(json.dumps({str(n): [n, n / 3] for n in range(5000)})))"
    script = f"import json, time\nwhile time.process_time() < {size}: {turn}"
    return Work(["/usr/bin/python3", "-c", script])


def cc1plus(folder: Path, size: float) -> Work:
    use = "int f{0}(std::map<int, std::array<char, {0}>> &m) {{ m.erase(1); return m[2][0]; }}\n"
    uses = "".join(use.format(n + 1) for n in range(int(8 * size)))
    (folder / "unit.cc").write_text(f"#include <array>\n#include <map>\n{uses}")
    return Work(["g++", "-O2", "-S", "unit.cc"])


def redis(folder: Path, size: float) -> Work:
    path = folder / "redis.sock"

    def client() -> None:
        wait_until(lambda: answers(path))
        load = f"-s {path} -n {int(150_000 * size)} -P 32 -r 100000 -t set,get,lpush,zadd"
        subprocess.run(["redis-benchmark", *load.split()], check=True, capture_output=True)

    return Work(["redis-server", "--port", 0, "--unixsocket", path, "--save", ""], client)


def nginx(folder: Path, size: float) -> Work:
    path = folder / "nginx.sock"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "page.html").write_text("".join(f"<p>{n * n}</p>" for n in range(300)))
    (folder / "nginx.conf").write_text(
        f"""daemon off; error_log stderr; pid nginx.pid; events {{}}
        http {{ {"".join(f"{kind}_temp_path .;" for kind in kinds)} access_log off; gzip on;
            types {{ text/html html; }} server {{ listen unix:{path}; root .; }} }}"""
    )

    def client() -> None:
        wait_until(lambda: answers(path))
        request = b"GET /page.html HTTP/1.1\r\nHost: here\r\nAccept-Encoding: gzip\r\n"
        for _ in range(int(100 * size)):
            with socket.socket(socket.AF_UNIX) as link:
                link.connect(str(path))
                link.sendall((request + b"\r\n") * 99 + request + b"Connection: close\r\n\r\n")
                assert link.makefile("rb").read().count(b" 200 OK") == 100

    program = find_command("nginx") or "nginx"
    return Work([program, *NGINX_TO_STDERR, "-p", folder, "-c", "nginx.conf"], client)


WORKLOADS = (sqlite3, xz, perl, python3, redis, nginx, cc1plus)
