AM_CPPFLAGS = -D_GNU_SOURCE $(EVENT_CFLAGS) $(SODIUM_CFLAGS) $(JANSSON_CFLAGS) $(HWLOC_CFLAGS) \
	$(PMIX_CFLAGS:-I%=-isystem %) $(RDMA_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
# With every symbol bound at the start, a library that does not fit fails there and is diagnosed.
AM_LDFLAGS = -Wl,-z,now -Wl,--as-needed

ARFLAGS = cr

unit_tests =
unit_libraries = liblauncher.a libpmi.a libtransport.a libdiagnose.a libcommon.a \
	$(EVENT_LIBS) $(SODIUM_LIBS) $(JANSSON_LIBS) $(CMOCKA_LIBS)
LDADD = $(unit_libraries)

include diagnose/local.mk
include launcher/plan.mk
include launcher/tm.mk
include transport/rdma.mk
include launcher/core.mk
include tests/pmi.mk
include tests/cargo.mk

noinst_LIBRARIES = libcommon.a libdiagnose.a libtransport.a libpmi.a liblauncher.a
libdiagnose_a_SOURCES = $(diagnose_sources)
liblauncher_a_SOURCES = $(launcher_sources) $(plan_sources) $(batch_sources) $(verbs_sources)

# The programs lie side by side and find each other that way, so the tree can be moved.
pkglibexec_PROGRAMS = libexec/minirun/minirun libexec/minirun/minirun-keeper \
	libexec/minirun/minirund libexec/minirun/minirun-tm

libexec_minirun_minirun_SOURCES = launcher/main.c
libexec_minirun_minirun_LDADD = liblauncher.a libpmi.a libtransport.a libdiagnose.a libcommon.a \
	$(EVENT_LIBS) $(SODIUM_LIBS) $(JANSSON_LIBS)

libexec_minirun_minirun_keeper_SOURCES = $(keeper_sources)
libexec_minirun_minirun_keeper_LDADD = libtransport.a libdiagnose.a libcommon.a
libexec_minirun_minirun_keeper_LDFLAGS = $(AM_LDFLAGS) $(KEEPER_LDFLAGS)

libexec_minirun_minirund_SOURCES = $(daemon_sources)
libexec_minirun_minirund_LDADD = libpmi.a libtransport.a libdiagnose.a libcommon.a \
	$(PMIX_LIBS) $(HWLOC_LIBS) $(EVENT_LIBS) $(SODIUM_LIBS) -lutil

libexec_minirun_minirun_tm_SOURCES = $(tm_sources)
libexec_minirun_minirun_tm_LDADD = libcommon.a -ldl

if RDMA
pkglibexec_PROGRAMS += libexec/minirun/minirun-rdma
endif
libexec_minirun_minirun_rdma_SOURCES = $(rdma_sources)
libexec_minirun_minirun_rdma_LDADD = libtransport.a libcommon.a $(RDMA_LIBS) $(EVENT_LIBS)

all-local: bin/minirun
bin/minirun:
	$(AM_V_GEN)$(MKDIR_P) bin && ln -sf ../libexec/minirun/minirun $@
CLEANFILES = bin/minirun

install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(bindir)"
	for name in $(COMMAND_NAMES); do \
	    ln -sfr "$(DESTDIR)$(pkglibexecdir)/minirun" "$(DESTDIR)$(bindir)/$$name" || exit; done

uninstall-hook:
	for name in $(COMMAND_NAMES); do rm -f "$(DESTDIR)$(bindir)/$$name"; done

if CMOCKA
check_PROGRAMS = $(unit_tests)
endif

# To run only some: make check SUITE=e2e/launch.bats
check-local: all $(check_PROGRAMS)
	MINIRUN_BUILD=$(abs_builddir) $(abs_srcdir)/tests/run $(SUITE:%=$(abs_srcdir)/tests/%)

.PHONY: bench
bench: all
	MINIRUN_BUILD=$(abs_builddir) $(abs_srcdir)/tests/bench/run

EXTRA_DIST = README.md CONTRIBUTING.md LICENSE quickstart .clang-format .clang-tidy docs examples \
	tests/bench tests/e2e tests/fuzz tests/lab tests/programs tests/rdma tests/packaging tests/run
