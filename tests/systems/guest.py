"""Boots a root under QEMU, with Debian's kernel and no network but loopback."""

import lzma
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

from kernel import build_kernel
from packages import BASE
from roots import PATH, Archive, Word, inside, make_root, output_of, unpack

HERE = Path(__file__).resolve().parent
# Elsewhere the kernel loads these when proftop first asks about a socket.
SOCK_DIAG = ("tcp_diag", "udp_diag", "unix_diag")
MODULES = ("virtio_pci", "virtio_blk", "crc32c_generic", "ext4", "9pnet_virtio", "9p", *SOCK_DIAG)
# The program, the board, its console, and the program's package.
MACHINES = {
    "arm64": ("aarch64", "virt", "ttyAMA0", "qemu-system-arm"),
    "amd64": ("x86_64", "q35", "ttyS0", "qemu-system-x86"),
}
# Under Debian 12's QEMU 7.2, Linux 6.12 has crashed in its scheduler's hooks for perf events.
EMULATOR_SUITE = "trixie"
HOURS_ALLOWED = 6
OWN_64K_KERNEL = "linux-64k"
# The tests need /tmp on a disk. The other units only take time.
SYSTEMD_SETTINGS = """TERM=dumb systemd.unit=job.service systemd.firstboot=0
    systemd.show_status=0 systemd.log_level=crit systemd.mask=tmp.mount
    systemd.mask=ldconfig.service systemd.mask=systemd-modules-load.service
    systemd.mask=systemd-journal-catalog-update.service""".split()


@dataclass(frozen=True)
class Machine:
    kernel: str  # A package that depends on it, or OWN_64K_KERNEL.
    processor: str


def add_module(name: str, files: Mapping[str, Path], initrd: Path) -> None:
    """Numbers it after those that it needs. One that has no file is built in."""
    if name not in files or any(initrd.glob(f"*-{name}.ko")):
        return
    for needed in output_of("modinfo", "--field=depends", files[name]).strip().split(","):
        add_module(needed.replace("-", "_"), files, initrd)
    code = files[name].read_bytes()
    path = initrd / f"{len(os.listdir(initrd)):03}-{name}.ko"
    path.write_bytes(lzma.decompress(code) if files[name].suffix == ".xz" else code)


def fetch_kernel(archive: Archive, package: str, folder: Path, kernel: Path) -> None:
    """Leaves its modules in the folder."""
    if package != OWN_64K_KERNEL:
        parts = ["./boot", "*/fs/*", "*/9p/*", "*virtio*", "*crc*", "*/net/*_diag.ko*"]
        unpack(archive.download_behind(package), folder, "--wildcards", *parts)
        next(folder.glob("boot/vmlinuz-*")).rename(kernel)
    elif not kernel.exists():
        build_kernel(archive, kernel)


def make_boot_files(archive: Archive, package: str) -> tuple[Path, Path]:
    """The kernel, and an initrd that can mount the disk and the shared folders."""
    kernel, initrd = (archive.home / f"{package}-{archive.suite}.{x}" for x in ("kernel", "initrd"))
    changed = max((HERE / name).stat().st_mtime for name in ("init", "guest.py"))
    if initrd.exists() and initrd.stat().st_mtime > changed:
        return kernel, initrd
    with tempfile.TemporaryDirectory(dir=archive.home) as scratch:
        folder, contents = Path(scratch), Path(scratch, "initrd")
        fetch_kernel(archive, package, folder, kernel)
        unpack(archive.download(["busybox-static"], with_dependencies=False)[0], folder)
        contents.mkdir()
        shutil.copy(next(folder.glob("**/bin/busybox")), contents)
        shutil.copy(HERE / "init", contents)
        files = {f.name.split(".")[0].replace("-", "_"): f for f in folder.rglob("*.ko*")}
        for name in MODULES:
            add_module(name, files, contents)
        names = "\n".join(os.listdir(contents)).encode()
        cpio = ["cpio", "--create", "--format=newc", "--quiet"]
        initrd.write_bytes(subprocess.check_output(cpio, input=names, cwd=contents))
    return kernel, initrd


def make_disk(root: Path) -> Path:
    disk, unfinished = root.with_suffix(".disk"), root.with_suffix(".part")
    if not disk.exists() or disk.stat().st_mtime < (root / "etc/unpacked").stat().st_mtime:
        unfinished.write_bytes(b"")
        subprocess.run(["mkfs.ext4", "-qFd", root, unfinished, "6G"], check=True)
        unfinished.rename(disk)
    return disk


def run_in_guest(
    archive: Archive, machine: Machine, root: Path, source: Path, work: Path, command: Sequence[str]
) -> int:
    """Runs the command as root in /mnt/source, and returns its status. `work` is /mnt/work."""
    kernel, initrd = make_boot_files(archive, machine.kernel)
    processor, board, console, package = MACHINES[archive.architecture]
    emulator = make_root(
        Archive(archive.home, EMULATOR_SUITE, "amd64"), processor, [*BASE.split(), package]
    )
    status = work / "status"
    status.unlink(missing_ok=True)
    (work / "job").write_text(
        f"export PATH={PATH} HOME=/root LANG=C.UTF-8\n"
        "stty -onlcr <&1; ldconfig\n"
        # Debian's kernels start at 3. The tests of that setting set it themselves.
        "echo 2 >/proc/sys/kernel/perf_event_paranoid; echo 0 >/proc/sys/kernel/yama/ptrace_scope\n"
        f"cd /mnt/source && {shlex.join(command)} </dev/null 2>&1\n"
        "echo $? >/mnt/work/status; sync -f /mnt/work\n"
    )
    settings = f"console={console} loglevel=4 oops=panic panic=-1 proftop.guest"
    settings = " ".join([settings, *SYSTEMD_SETTINGS])
    share = "local,security_model=none,multidevs=remap,mount_tag"
    qemu: list[Word] = [f"qemu-system-{processor}", "-nodefaults", "-no-reboot"]
    for option, value in (
        ("machine", f"{board},accel=tcg"),
        ("cpu", machine.processor),
        ("smp", "2"),
        ("m", "3G"),
        ("display", "none"),
        ("serial", "stdio"),
        ("kernel", kernel),
        ("initrd", initrd),
        ("append", settings),
        ("drive", f"if=virtio,format=raw,cache=unsafe,snapshot=on,file={make_disk(root)}"),
        ("virtfs", f"{share}=source,readonly=on,path=/mnt/source"),
        ("virtfs", f"{share}=work,path={work}"),
    ):
        qemu += [f"-{option}", value]
    mounts = {"/mnt/source": source, str(archive.home): archive.home}
    qemu = inside(emulator, mounts, "/", *qemu)
    subprocess.run(qemu, stdin=subprocess.DEVNULL, timeout=3600 * HOURS_ALLOWED)
    if not status.exists():
        raise SystemExit("test-on: the guest stopped before its command had ended")
    return int(status.read_text())
