"""What the tests must spell differently on each processor."""

import platform

IS_ARM64 = platform.machine() == "aarch64"

# On arm64 the first also signs return addresses.
MARKED_BRANCHES = "-mbranch-protection=standard" if IS_ARM64 else "-fcf-protection"
MARKED_STUBS = "-Wl,-z,force-bti" if IS_ARM64 else "-Wl,-z,ibtplt"

SIGNAL_RETURN = "__kernel_rt_sigreturn" if IS_ARM64 else "__restore_rt"
VDSO_FUNCTIONS = ("__kernel_", "[vdso]") if IS_ARM64 else ("__vdso_", "vdso+")
