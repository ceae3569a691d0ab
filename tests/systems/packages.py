"""What goes into each kind of root."""

BASE = "base-files base-passwd bash coreutils dash diffutils findutils grep libc-bin mawk sed"
BASE += " util-linux mount"

LIBRARIES = """libc6-dev libcjson-dev zlib1g-dev libprotobuf-c-dev libunwind-dev libdw-dev
    libelf-dev liblzma-dev libiberty-dev libncurses-dev"""

BUILD_TOOLS = "make pkgconf protobuf-c-compiler"

# The programs that the tests watch and use. Tests that need others are skipped. A pattern
# stands for one that Debian 11 lacks.
TESTED = f"""?essential {BASE} {LIBRARIES} libmicrohttpd-dev libcmocka-dev libc6-dbg python3 tmux
    socat jq procps make pkgconf binutils elfutils dpkg-dev libdevel-nytprof-perl ncurses-term
    libjemalloc-dev libgoogle-perftools-dev libgc-dev libdebuginfod1
    ?exact-name(libmimalloc-dev) ?exact-name(libclang-rt-dev) ?exact-name(libasan8)
    redis-server redis-tools nginx-light memcached sqlite3 xz-utils musl-dev systemd""".split()

NATIVE = [*TESTED, *f"{BUILD_TOOLS} gcc g++ clang lld golang-go musl-tools".split()]

CROSS_COMPILER = f"{BASE} {BUILD_TOOLS} gcc-aarch64-linux-gnu libc6-dev-arm64-cross".split()
CROSS_COMPILERS = [*CROSS_COMPILER, "g++-aarch64-linux-gnu", "clang", "golang-go"]

KERNEL_TOOLS = f"""?essential {BASE} make gcc libc6-dev gcc-aarch64-linux-gnu flex bison bc perl
    xz-utils""".split()
