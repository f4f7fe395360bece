AC_INIT([minirun], [0.1.0])
AC_CONFIG_SRCDIR([launcher/main.c])
AC_CONFIG_AUX_DIR([build-aux])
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
MINIRUN_NEEDS([PMIX], [pmix >= 4.2], [libpmix-dev], [pmix-devel])

AC_ARG_WITH([rdma], [AS_HELP_STRING([--without-rdma], [leave out the RDMA transport])])
AS_IF([test "$with_rdma" != no],
      [MINIRUN_NEEDS([RDMA], [librdmacm libibverbs], [librdmacm-dev],
                     [rdma-core-devel; or use --without-rdma])
       AC_DEFINE([RDMA_IS_BUILT], [1])],
      [AC_DEFINE([RDMA_IS_BUILT], [0])])
AM_CONDITIONAL([RDMA], [test "$with_rdma" != no])

AS_IF([test -n "$missing"], [AC_MSG_ERROR([these packages are missing:$missing])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
                  [AC_MSG_WARN([without cmocka (libcmocka-dev), make check skips the unit tests])])
AM_CONDITIONAL([CMOCKA], [test "$have_cmocka" = yes])

AC_MSG_CHECKING([whether the keeper can be linked statically])
saved_LDFLAGS=$LDFLAGS
LDFLAGS="$LDFLAGS -static"
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [KEEPER_LDFLAGS=-static; AC_MSG_RESULT([yes])],
               [AC_MSG_RESULT([no])])
LDFLAGS=$saved_LDFLAGS
AC_SUBST([KEEPER_LDFLAGS])

AC_ARG_ENABLE([mpirun-links],
              [AS_HELP_STRING([--enable-mpirun-links], [also install as mpirun and mpiexec])])
AS_IF([test "$enable_mpirun_links" = yes], [COMMAND_NAMES='minirun mpirun mpiexec'],
      [COMMAND_NAMES=minirun])
AC_SUBST([COMMAND_NAMES])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
