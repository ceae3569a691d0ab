"""Compiles the tests' hosts for a guest, which asks through ask-host."""

import shutil
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Callable, Iterator, Mapping

from roots import Word

SYSROOT = "/mnt/sysroot"
GCC = f"aarch64-linux-gnu-gcc --sysroot={SYSROOT}"
MUSL_FOLDERS = "/usr/lib/aarch64-linux-musl", "/usr/include/aarch64-linux-musl"
MUSL_FLAGS = f"-specs={MUSL_FOLDERS[0]}/musl-gcc.specs -idirafter/usr/aarch64-linux-gnu/include"
CROSS_COMPILERS = {
    "cc": GCC.split(),
    "c++": ["aarch64-linux-gnu-g++", f"--sysroot={SYSROOT}"],
    "clang": ["clang", "--target=aarch64-linux-gnu", f"-idirafter{SYSROOT}/usr/include"],
    "musl-gcc": f"aarch64-linux-gnu-gcc {MUSL_FLAGS}".split(),
    "go": ["env", "GOARCH=arm64", "CGO_ENABLED=1", f"CC={GCC}", "go"],
}

NATIVE_COMPILERS = {name: [name] for name in CROSS_COMPILERS}

Compilers = Mapping[str, list[str]]
Enter = Callable[..., list[Word]]


def answer(request: Path, compilers: Compilers, enter: Enter, sysroot: Path) -> None:
    compiler, *arguments = (request / "words").read_text().split("\0")[:-1]
    if compiler == "clang" and compilers is CROSS_COMPILERS:
        runtimes = next(sysroot.glob("usr/lib/llvm-*/lib/clang/*/lib")).parent
        arguments.append(f"-resource-dir={SYSROOT}/{runtimes.relative_to(sysroot)}")
        arguments.append(f"-isystem/{runtimes.relative_to(sysroot)}/include")
    # A program keeps the paths of its libraries, so they must be those that the guest has.
    script = f'mount --bind /mnt/work/requests/{request.name}/tmp /tmp && exec "$@"'
    command = ["sh", "-c", script, "sh", *compilers[compiler], *arguments]
    with open(request / "out", "w") as out, open(request / "err", "w") as err:
        status = subprocess.call(enter(*command), stdout=out, stderr=err)
    (request / "status").write_text(str(status))


@contextmanager
def serving(compilers: Compilers, work: Path, enter: Enter, sysroot: Path) -> Iterator[None]:
    """The guest finds them in /mnt/work/bin."""
    for folder in work / "requests", work / "bin":
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    (work / "requests").chmod(0o1777)
    for name in compilers:
        (work / "bin" / name).symlink_to("/mnt/source/tests/systems/ask-host")
    is_over = threading.Event()

    def serve() -> None:
        while not is_over.wait(0.1):
            # The asker removes its request, also when it is killed.
            with suppress(FileNotFoundError):
                for ready in list(work.glob("requests/*/ready")):
                    if not (ready.parent / "status").exists():
                        answer(ready.parent, compilers, enter, sysroot)

    server = threading.Thread(target=serve)
    server.start()
    try:
        yield
    finally:
        is_over.set()
        server.join()
