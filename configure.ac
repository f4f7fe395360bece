AC_INIT([minirun], [0.1.0])
AC_CONFIG_SRCDIR([launcher/main.c])
AC_CONFIG_AUX_DIR([build-aux])
dnl In a header, so that configuring again with other options rebuilds what they change.
AC_CONFIG_HEADERS([config.h:build-aux/config.h.in])
AM_INIT_AUTOMAKE([foreign subdir-objects serial-tests tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

dnl MINIRUN_NEEDS(variable prefix, pkg-config module, Debian package, Fedora package)
dnl Collects what is missing, so that one run names it all.
AC_DEFUN([MINIRUN_NEEDS], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing
  $2 (Debian: $3, Fedora: $4)"])])

MINIRUN_NEEDS([EVENT], [libevent_core >= 2.1], [libevent-dev], [libevent-devel])
MINIRUN_NEEDS([SODIUM], [libsodium >= 1.0.12], [libsodium-dev], [libsodium-devel])
MINIRUN_NEEDS([JANSSON], [jansson >= 2.11], [libjansson-dev], [jansson-devel])
MINIRUN_NEEDS([HWLOC], [hwloc >= 2.1], [libhwloc-dev], [hwloc-devel])

dnl Only its headers are needed here. The daemon opens the library when a rank asks for it.
AC_ARG_WITH([pmix], [AS_HELP_STRING([--with-pmix=DIR], [use the PMIx in DIR/include and DIR/lib])
AS_HELP_STRING([--without-pmix], [leave out PMIx, which Open MPI needs])])
AC_ARG_VAR([PMIX_CFLAGS], [C compiler flags for PMIx's headers, overriding pkg-config])
AC_ARG_VAR([PMIX_DIRECTORY], [the directory of libpmix.so.2, overriding pkg-config])

dnl Sets pmix_number, or 0, from the headers that PMIX_CFLAGS leads to, and says it in pmix_found.
dnl Debian 11's pmix.pc does not lead to its headers.
AC_DEFUN([MINIRUN_PMIX_VERSION], [
    AC_MSG_CHECKING([for PMIx])
    saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$PMIX_CFLAGS $CPPFLAGS"
    AC_COMPUTE_INT([pmix_number],
                   [PMIX_VERSION_MAJOR * 10000 + PMIX_VERSION_MINOR * 100 + PMIX_VERSION_RELEASE],
                   [#include <pmix_version.h>], [pmix_number=0])
    CPPFLAGS=$saved_CPPFLAGS
    AS_IF([test "$pmix_number" -gt 0],
          [pmix_found="version $((pmix_number / 10000)).$((pmix_number / 100 % 100)).$((pmix_number % 100))"],
          [$PKG_CONFIG --exists pmix],
          [pmix_found="version $($PKG_CONFIG --modversion pmix), but not its headers"],
          [pmix_found=none])
    AC_MSG_RESULT([$pmix_found])])

AS_CASE([$with_pmix],
        [no], [],
        [''|yes], [: "${PMIX_CFLAGS:=$($PKG_CONFIG --cflags pmix 2>/dev/null)}"
                   : "${PMIX_DIRECTORY:=$($PKG_CONFIG --variable=libdir pmix 2>/dev/null)}"],
        [AS_IF([test ! -r "$with_pmix/include/pmix_server.h"],
               [AC_MSG_ERROR([--with-pmix: there is no $with_pmix/include/pmix_server.h])])
         with_pmix=$(cd "$with_pmix" && pwd)
         PMIX_CFLAGS=-I$with_pmix/include
         PMIX_DIRECTORY=$with_pmix/lib
         AS_IF([test -e "$with_pmix/lib64/libpmix.so.2"], [PMIX_DIRECTORY=$with_pmix/lib64])])
AS_IF([test "$with_pmix" != no], [MINIRUN_PMIX_VERSION])
AS_IF([test "$with_pmix" != no && test "$pmix_number" -lt 40200], [missing="$missing
  pmix >= 4.2 (Debian: libpmix-dev, Fedora: pmix-devel); found $pmix_found
    To use another, add --with-pmix=DIR, where DIR has include/ and lib/.
    To do without, add --without-pmix: MPICH and its relatives will run, but not Open MPI.
    minirun's archive needs no build, and brings its own: see docs/install.md."])
AS_IF([test "$with_pmix" != no], [AC_DEFINE([PMIX_IS_BUILT], [1], [Whether PMIx is served.])],
      [AC_DEFINE([PMIX_IS_BUILT], [0])])
AC_DEFINE_UNQUOTED([PMIX_DIRECTORY], ["$PMIX_DIRECTORY"], [Where configure found libpmix.])
AM_CONDITIONAL([PMIX], [test "$with_pmix" != no])

AC_ARG_WITH([rdma], [AS_HELP_STRING([--without-rdma], [leave out the RDMA transport])])
AS_IF([test "$with_rdma" != no],
      [MINIRUN_NEEDS([RDMA], [librdmacm libibverbs], [librdmacm-dev],
                     [rdma-core-devel; or use --without-rdma])
       AC_DEFINE([RDMA_IS_BUILT], [1], [Whether minirun-rdma is built.])],
      [AC_DEFINE([RDMA_IS_BUILT], [0])])
AM_CONDITIONAL([RDMA], [test "$with_rdma" != no])

AC_ARG_WITH([libdw], [AS_HELP_STRING([--without-libdw], [leave out the taking of stacks])])
AS_IF([test "$with_libdw" != no],
      [MINIRUN_NEEDS([DW], [libdw >= 0.170 libelf], [libdw-dev],
                     [elfutils-devel; or use --without-libdw])])
AM_CONDITIONAL([STACKS], [test "$with_libdw" != no])

AC_CHECK_FUNC([memfd_create], [], [missing="$missing
  glibc >= 2.28; this C library has no memfd_create"])

AS_IF([test -n "$missing"], [AC_MSG_ERROR([these packages are missing or too old:$missing])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
                  [AC_MSG_WARN([without cmocka (libcmocka-dev), make check skips the unit tests])])
AM_CONDITIONAL([CMOCKA], [test "$have_cmocka" = yes])

AC_MSG_CHECKING([whether the keeper can be linked statically])
saved_LDFLAGS=$LDFLAGS
LDFLAGS="$LDFLAGS -static"
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [KEEPER_LDFLAGS=-static; AC_MSG_RESULT([yes])],
               [AC_MSG_RESULT([no])
                AC_DEFINE([KEEPER_IS_DYNAMIC], [1], [Defined if the keeper cannot be static.])
                AC_MSG_WARN([minirun-keeper will be linked dynamically, so it cannot explain a node
whose loader or C library is at fault. It needs a static C library (Debian: libc6-dev,
Fedora and RHEL: glibc-static, SLES: glibc-devel-static), and a build without sanitizers.])])
LDFLAGS=$saved_LDFLAGS
AC_SUBST([KEEPER_LDFLAGS])

AC_ARG_ENABLE([mpirun-links],
              [AS_HELP_STRING([--enable-mpirun-links], [also install as mpirun and mpiexec])])
AS_IF([test "$enable_mpirun_links" = yes], [COMMAND_NAMES='minirun mpirun mpiexec'],
      [COMMAND_NAMES=minirun])
AC_SUBST([COMMAND_NAMES])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
