"""Builds Debian's kernel for 64 KiB pages, which it has no package of."""

import os
import subprocess
import tempfile
from pathlib import Path

import packages
from roots import Archive, inside, make_root, unpack

OPTIONS = """ARM64_64K_PAGES ARM64_VA_BITS_48 HIGH_RES_TIMERS NO_HZ_IDLE TRANSPARENT_HUGEPAGE
    BLK_DEV_INITRD DEVTMPFS TMPFS TMPFS_POSIX_ACL EXT4_FS PCI PCI_HOST_GENERIC VIRTIO_PCI VIRTIO_BLK
    SERIAL_AMBA_PL011 SERIAL_AMBA_PL011_CONSOLE RTC_CLASS RTC_DRV_PL031
    NET UNIX UNIX_DIAG INET NET_9P NET_9P_VIRTIO 9P_FS
    CGROUPS MEMCG CGROUP_SCHED CFS_BANDWIDTH CGROUP_PIDS USER_NS SYSVIPC POSIX_MQUEUE
    PERF_EVENTS PROC_CHILDREN TASKSTATS TASK_DELAY_ACCT SECURITY SECURITY_YAMA""".split()
# These only take time to compile.
LEFT_OUT = "VT INPUT HID_SUPPORT WIRELESS USB_SUPPORT EFI IOMMU_SUPPORT ETHTOOL_NETLINK".split()

BUILD = f"""tar -xf usr/src/linux-source-*.tar.xz && cd linux-source-*/
export ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-
make -s KCONFIG_ALLCONFIG=../wanted alldefconfig && make -s -j{os.cpu_count()} Image
mv arch/arm64/boot/Image ..
"""


def build_kernel(archive: Archive, kernel: Path) -> None:
    native = Archive(archive.home, archive.suite, "amd64")
    builder = make_root(native, "kernel", packages.KERNEL_TOOLS)
    print("test-on: building a kernel, which takes some minutes", flush=True)
    with tempfile.TemporaryDirectory(dir=archive.home) as scratch:
        folder = Path(scratch)
        unpack(native.download_behind("linux-source"), folder, "--wildcards", "*/linux-source*.xz")
        lines = [f"CONFIG_{name}=y" for name in OPTIONS] + [f"CONFIG_{x}=n" for x in LEFT_OUT]
        (folder / "wanted").write_text("\n".join([*lines, ""]))
        command = inside(builder, {"/mnt/work": folder}, "/mnt/work", "sh", "-ec", BUILD)
        subprocess.run(command, check=True)
        (folder / "Image").rename(kernel)
