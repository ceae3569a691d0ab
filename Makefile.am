# One make for the whole tree: each folder adds its part in a local.am.

# Callbacks share a signature, so some leave parameters unused; tables leave fields at zero.
WARNINGS = -Wall -Wextra -Wconversion -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir) -I$(builddir) \
	$(CORE_CFLAGS) $(ELF_CFLAGS) $(HTTP_CFLAGS) $(CMOCKA_CFLAGS) \
	$(filter -I%,$(CURSES_CFLAGS)) -DNCURSES_WIDECHAR=1
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZERS)
AM_LDFLAGS = -Wl,--as-needed

bin_PROGRAMS =
check_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = quickstart docs

include core/local.am
include core/formats/local.am
include tests/local.am
