"""A Debian release for any processor, as a folder. Its packages are unpacked and never configured,
so nothing in it has to run."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence, Union

Word = Union[str, Path]

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PATH = "/usr/local/bin:/usr/sbin:/usr/bin"
# The links that the packages' scripts would have made.
ALTERNATIVES = {"awk": "mawk", "cc": "gcc", "c++": "g++", "which": "which.debianutils"}

ENTER = """root=$1; shift
mount --bind "$root" "$root"
mount --rbind /dev "$root/dev"; mount --rbind /sys "$root/sys"; mount -t proc proc "$root/proc"
while [ "$1" != -- ]; do mkdir -p "$root$2"; mount --bind "$1" "$root$2"; shift 2; done; shift
cd "$root"; pivot_root . media; umount --lazy /media
exec "$@"
"""


def output_of(*command: Word) -> str:
    return subprocess.check_output(command, text=True)


def find_mirror() -> str:
    known = output_of("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian").split()
    mirror = os.environ.get("DEBIAN_MIRROR") or next(iter(known), None)
    if not mirror:
        raise SystemExit("test-on: apt knows no mirror of Debian; set DEBIAN_MIRROR to one")
    return mirror


@dataclass(frozen=True)
class Archive:
    """An apt of its own, which takes nothing for installed."""

    home: Path
    suite: str
    architecture: str

    def download(self, packages: Sequence[str], with_dependencies: bool = True) -> list[Path]:
        state = self.home / f"apt-{self.suite}-{self.architecture}"
        settings = {
            "APT::Architecture": self.architecture,
            "APT::Architectures": self.architecture,
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Dir::State::lists": state / "lists",
            "Dir::State::status": "/dev/null",
            "Dir::State::extended_states": state / "states",
            "Dir::Cache": state,
            "Dir::Cache::pkgcache": "packages.bin",
            "Dir::Cache::srcpkgcache": "sources.bin",
            "Dir::Etc::sourcelist": state / "sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::Etc::preferencesparts": state / "archives/partial",
        }
        apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
        if not any(state.glob("lists/*Packages*")):
            for folder in "lists", "archives":
                (state / folder / "partial").mkdir(parents=True, exist_ok=True)
            source = f"deb [signed-by={KEYRING}] {find_mirror()} {self.suite} main\n"
            (state / "sources.list").write_text(source)
            subprocess.run([*apt, "update", "--error-on=any"], check=True)
        if with_dependencies:
            plan = output_of(*apt, "--simulate", "install", *packages).splitlines()
            packages = [line.split()[1] for line in plan if line.startswith("Inst ")]
        folder = state / "archives"
        subprocess.run([*apt, "download", *packages], cwd=folder, check=True)
        return [max(folder.glob(f"{name}_*.deb"), key=os.path.getmtime) for name in packages]

    def download_behind(self, meta_package: str) -> Path:
        """The package of the present version, that one without a version stands for."""
        (meta,) = self.download([meta_package], with_dependencies=False)
        name = output_of("dpkg-deb", "--field", meta, "Depends").split()[0].rstrip(",")
        return self.download([name], with_dependencies=False)[0]


def unpack(package: Path, folder: Path, *selection: str) -> list[str]:
    """Returns the paths. `selection` is more arguments for tar."""
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as deb:
        tar = ["tar", "-xvC", str(folder), "--keep-directory-symlink", *selection]
        listing = subprocess.check_output(tar, stdin=deb.stdout, text=True)
    return [line[1:].rstrip("/") or "/." for line in listing.splitlines()]


def install(package: Path, root: Path) -> str:
    """Unpacks it, and tells dpkg enough for dpkg-shlibdeps. Returns its part of dpkg's status."""
    paths = unpack(package, root, "--exclude=./usr/share/doc", "--exclude=./usr/share/locale")
    info, control = root / "var/lib/dpkg/info", root / "tmp" / package.name
    subprocess.run(["dpkg-deb", "--control", package, control], check=True)
    fields = (control / "control").read_text()
    name, _, architecture = package.stem.split("_")
    name += f":{architecture}" if "\nMulti-Arch: same" in fields else ""
    (info / f"{name}.list").write_text("".join(f"{path}\n" for path in paths))
    for kind in "shlibs", "symbols":
        if (control / kind).exists():
            (control / kind).rename(info / f"{name}.{kind}")
    shutil.rmtree(control)
    return f"{fields.rstrip()}\nStatus: install ok installed\n\n"


def finish(root: Path) -> None:
    for name in "passwd", "group":
        if (master := root / f"usr/share/base-passwd/{name}.master").exists():
            shutil.copy(master, root / "etc" / name)
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    for name, choice in ALTERNATIVES.items():
        if (root / "usr/bin" / choice).exists() and not (root / "usr/bin" / name).is_symlink():
            (root / "usr/bin" / name).symlink_to(choice)
    # For a linker that looks in from outside.
    for link in root.glob("usr/lib/*-linux-gnu/*.so"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(f"../../..{target}")


def make_root(archive: Archive, name: str, packages: Sequence[str]) -> Path:
    """Makes it unless it is there, with the same packages."""
    root = archive.home / f"{name}-{archive.suite}-{archive.architecture}"
    stamp, wanted = root / "etc/unpacked", " ".join(sorted(set(packages)))
    if stamp.exists() and stamp.read_text() == wanted:
        return root
    print(f"test-on: unpacking {root.name}", flush=True)
    files = archive.download(packages)
    shutil.rmtree(root, ignore_errors=True)
    for folder in "dev", "etc", "media", "proc", "run", "sys", "tmp", "var/lib/dpkg/info":
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    for folder in "bin", "lib", "lib64", "sbin":
        (root / "usr" / folder).mkdir(parents=True)
        (root / folder).symlink_to(f"usr/{folder}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        status = "".join(pool.map(lambda file: install(file, root), files))
    (root / "var/lib/dpkg/status").write_text(status)
    (root / "var/lib/dpkg/info/format").write_text("1\n")
    finish(root)
    stamp.write_text(wanted)
    return root


def inside(root: Path, mounts: Mapping[str, Path], folder: str, *command: Word) -> list[Word]:
    """A command that runs in a root for this processor. All that it starts ends with it."""
    pairs = [word for place, source in mounts.items() for word in (source, place)]
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    clean = ["env", "-i", f"--chdir={folder}", f"PATH={PATH}", "HOME=/root", "LANG=C.UTF-8"]
    # The shell stays, to reap orphans.
    init = ["sh", "-c", '"$@"; exit', "init"]
    return [*unshare, "sh", "-ec", ENTER, "sh", root, *pairs, "--", *clean, *init, *command]
