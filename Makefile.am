# One make for the whole tree: each folder adds its part in a local.am.

# Callbacks share a signature, so some leave parameters unused; tables leave fields at zero.
WARNINGS = -Wall -Wextra -Wconversion -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir) -I$(builddir) \
	$(CORE_CFLAGS) $(ELF_CFLAGS) $(HTTP_CFLAGS) $(CMOCKA_CFLAGS) \
	$(filter -I%,$(CURSES_CFLAGS)) -DNCURSES_WIDECHAR=1
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZERS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS =
check_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
noinst_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = quickstart docs

# $(RELATIVE) FROM TO prints the way from one folder to another. The installed pieces find each
# other by such paths, so that a prefix can be moved.
RELATIVE = realpath --canonicalize-missing --no-symlinks --relative-to

include probes/local.am
include core/local.am
include tui/local.am
include docs/man/local.am
include tests/local.am
include .packaging/local.am
