AC_INIT([proftop], [0.1.0])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_SRCDIR([probes/proftop.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar])
AM_SILENT_RULES([yes])

dnl Autoconf keeps removing core dumps. As core is a folder, it would complain and stop tidying up.
AC_DEFUN([PROFTOP_QUIET_RM], [rm() { command rm "$[]@" 2>/dev/null || :; }])
PROFTOP_QUIET_RM

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux-gnu | aarch64-*linux-gnu], [],
        [AC_MSG_ERROR([proftop needs Linux with glibc on x86-64 or arm64, and this is $host])])
AM_CONDITIONAL([ARM64], [test "$host_cpu" = aarch64])

AC_PROG_CC
AC_PROG_RANLIB
AC_PROG_LN_S
PKG_PROG_PKG_CONFIG

AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <features.h>]],
                                   [[_Static_assert(__GLIBC_PREREQ(2, 28), "");]])],
                  [], [AC_MSG_ERROR([proftop needs glibc 2.28 or later])])
dnl Before 2.34, glibc was several libraries.
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlsym], [dl])
AC_SEARCH_LIBS([timer_create], [rt])
AC_SEARCH_LIBS([gai_suspend], [anl])
AC_CHECK_FUNCS([closefrom])

dnl proftop itself lists its options and keys for the man page.
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])
AC_ARG_VAR([EMULATOR], [in a cross build, the command that runs the programs that it makes])
AS_IF([test "$cross_compiling" = yes], [AC_CHECK_PROGS([EMULATOR], [qemu-$host_cpu])])

m4_define([HINT], [./quickstart setup installs everything on Debian and Ubuntu])
PKG_CHECK_MODULES([CORE], [libcjson zlib libprotobuf-c], [],
                  [AC_MSG_ERROR([$CORE_PKG_ERRORS; HINT])])
PKG_CHECK_MODULES([ELF], [libunwind-generic libdw libelf liblzma], [],
                  [AC_MSG_ERROR([$ELF_PKG_ERRORS; HINT])])
PKG_CHECK_MODULES([CURSES], [ncursesw], [], [AC_MSG_ERROR([$CURSES_PKG_ERRORS; HINT])])
AC_CHECK_LIB([iberty], [cplus_demangle], [ELF_LIBS="$ELF_LIBS -liberty"],
             [AC_MSG_ERROR([libiberty is missing; HINT])])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing; HINT])])

AC_ARG_WITH([microhttpd],
            [AS_HELP_STRING([--without-microhttpd], [leave out "proftop serve"])],
            [], [with_microhttpd=check])
have_microhttpd=no
AS_IF([test "$with_microhttpd" != no],
      [PKG_CHECK_MODULES([HTTP], [libmicrohttpd], [have_microhttpd=yes],
                         [AS_IF([test "$with_microhttpd" = yes],
                                [AC_MSG_ERROR([libmicrohttpd is missing; HINT])])])])
AS_IF([test $have_microhttpd = yes], [AC_DEFINE([HAVE_MICROHTTPD], [1], [For proftop serve.])])
AM_CONDITIONAL([HAVE_MICROHTTPD], [test $have_microhttpd = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([make check needs cmocka])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [fail on compiler warnings])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([sanitizers],
              [AS_HELP_STRING([--enable-sanitizers], [build core/ and tui/ with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZERS="-fsanitize=address,undefined -fno-sanitize-recover=all"
       dnl As shared libraries, gcc's UBSan ignores log_path, and a collector has no stderr.
       AC_CHECK_DECL([__clang__], [], [SANITIZERS="$SANITIZERS -static-libasan -static-libubsan"])])
AC_SUBST([SANITIZERS])

dnl Narrows make check, for make distcheck.
AC_SUBST([DEFAULT_TESTS])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
