AM_CPPFLAGS = -D_GNU_SOURCE $(EVENT_CFLAGS) $(SODIUM_CFLAGS) $(JANSSON_CFLAGS) $(HWLOC_CFLAGS) \
	$(PMIX_CFLAGS:-I%=-isystem %) $(RDMA_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
# With every symbol bound at the start, a library that does not fit fails there and is diagnosed.
AM_LDFLAGS = -Wl,-z,now -Wl,--as-needed

ARFLAGS = cr

noinst_LIBRARIES = libcommon.a libdiagnose.a libtransport.a libpmi.a liblauncher.a

libcommon_a_SOURCES = common/buffer.c common/buffer.h common/capture.c common/capture.h \
	common/clock.c common/clock.h common/environment.c common/environment.h common/error.c \
	common/error.h common/file.c common/file.h common/finding.c common/finding.h \
	common/list.c common/list.h common/loop.c common/loop.h common/mailbox.c common/mailbox.h \
	common/memory.c common/memory.h common/merge.c common/merge.h common/pack.c common/pack.h \
	common/spawn.c common/spawn.h common/text.c common/text.h

libdiagnose_a_SOURCES = diagnose/autopsy.c diagnose/autopsy.h diagnose/command.c \
	diagnose/command.h diagnose/complaint.c diagnose/complaint.h diagnose/dlopen_log.c \
	diagnose/dlopen_log.h diagnose/elf.c diagnose/elf.h diagnose/evidence.c \
	diagnose/evidence.h diagnose/exec.c diagnose/exec.h diagnose/explain.c diagnose/explain.h \
	diagnose/inquiry.c diagnose/inquiry.h diagnose/mention.c diagnose/mention.h \
	diagnose/plugins.c diagnose/plugins.h diagnose/search.c diagnose/search.h \
	diagnose/survey.c diagnose/survey.h diagnose/trace.c diagnose/trace.h \
	diagnose/unversioned.c diagnose/unversioned.h diagnose/verdict.c diagnose/verdict.h

libtransport_a_SOURCES = transport/address.c transport/address.h transport/bulletin.c \
	transport/bulletin.h transport/call.c transport/call.h transport/door.c transport/door.h \
	transport/handshake.c transport/handshake.h transport/link.c transport/link.h \
	transport/message.h transport/orders.c transport/orders.h transport/record.c \
	transport/record.h transport/shape.c transport/shape.h transport/start.c \
	transport/start.h

libpmi_a_SOURCES = pmi/gate.c pmi/gate.h pmi/namespace.c pmi/namespace.h pmi/server.c \
	pmi/server.h pmi/store.c pmi/store.h pmi/upcalls.c pmi/upcalls.h pmi/values.c \
	pmi/values.h pmi/wire.c pmi/wire.h pmi/wire_1.c pmi/wire_2.c pmi/wireup.c pmi/wireup.h \
	pmi/world.c pmi/world.h

liblauncher_a_SOURCES = bridge/bridge.c bridge/bridge.h launcher/allocation.c \
	launcher/allocation.h launcher/app_file.c launcher/app_file.h launcher/binding.c \
	launcher/binding.h launcher/check.c launcher/check.h launcher/check_table.c \
	launcher/check_table.h launcher/colour.c launcher/colour.h launcher/compare.c \
	launcher/compare.h launcher/console.c launcher/console.h launcher/drift.c \
	launcher/drift.h launcher/dry_run.c launcher/dry_run.h launcher/dynamic.c \
	launcher/dynamic.h launcher/escape.c launcher/escape.h launcher/exchange.c \
	launcher/exchange.h launcher/forwarding.c launcher/forwarding.h launcher/help.c \
	launcher/help.h launcher/host_list.c launcher/host_list.h launcher/host_range.c \
	launcher/host_range.h launcher/hosts.c launcher/hosts.h launcher/inbox.c launcher/inbox.h \
	launcher/input.c launcher/input.h launcher/job.c launcher/job.h launcher/judge.c \
	launcher/judge.h launcher/label.c launcher/label.h launcher/manifest.c \
	launcher/manifest.h launcher/names.c launcher/names.h launcher/node.c launcher/node.h \
	launcher/options.c launcher/options.h launcher/options_table.c launcher/options_table.h \
	launcher/options_take.c launcher/options_take.h launcher/outlet.c launcher/outlet.h \
	launcher/placement.c launcher/placement.h launcher/plan.c launcher/plan.h \
	launcher/plan_display.c launcher/plan_display.h launcher/policy.c launcher/policy.h \
	launcher/pools.c launcher/pools.h launcher/progress.c launcher/progress.h \
	launcher/question.c launcher/question.h launcher/rank_file.c launcher/rank_file.h \
	launcher/reception.c launcher/reception.h launcher/report.c launcher/report.h \
	launcher/report_echo.c launcher/report_echo.h launcher/report_json.c \
	launcher/report_json.h launcher/report_text.c launcher/report_text.h launcher/roster.c \
	launcher/roster.h launcher/ship.c launcher/ship.h launcher/signals.c launcher/signals.h \
	launcher/ssh.c launcher/ssh.h launcher/ssh_words.c launcher/ssh_words.h \
	launcher/starter.c launcher/starter.h launcher/starter_group.c launcher/starter_group.h \
	launcher/starter_local.c launcher/starter_ship.c launcher/starter_slurm.c \
	launcher/starter_ssh.c launcher/starter_tm.c launcher/status.c launcher/status.h \
	launcher/tally.c launcher/tally.h launcher/tether.c launcher/tether.h \
	launcher/text_file.c launcher/text_file.h launcher/trace.c launcher/trace.h \
	launcher/verbs.c launcher/verbs.h launcher/verbs_steer.c launcher/worker.c \
	launcher/worker.h launcher/writer.c launcher/writer.h

keeper_sources = daemon/cargo_file.c daemon/cargo_file.h daemon/keeper.h daemon/keeper_explain.c \
	daemon/keeper_explain.h daemon/keeper_home.c daemon/keeper_home.h daemon/keeper_main.c \
	daemon/keeper_setup.c daemon/keeper_setup.h daemon/keeper_watch.c daemon/keeper_watch.h \
	daemon/leftovers.c daemon/leftovers.h

daemon_sources = bridge/bridge.c bridge/bridge.h daemon/cargo.c daemon/cargo.h \
	daemon/cargo_file.c daemon/cargo_file.h daemon/commands.c daemon/commands.h \
	daemon/daemon.c daemon/daemon.h daemon/ending.c daemon/ending.h daemon/head_start.c \
	daemon/head_start.h daemon/input.c daemon/input.h daemon/keeper.h daemon/leftovers.c \
	daemon/leftovers.h daemon/main.c daemon/output.c daemon/output.h daemon/pmi_host.c \
	daemon/pmi_host.h daemon/postmortem.c daemon/postmortem.h daemon/rank_environment.c \
	daemon/rank_environment.h daemon/ranks.c daemon/ranks.h daemon/route.c daemon/route.h \
	daemon/survey.c daemon/survey.h daemon/topology.c daemon/topology.h

tm_sources = launcher/tm_library.c launcher/tm_library.h launcher/tm_main.c \
	launcher/tm_protocol.h

rdma_sources = transport/rdma_caller.c transport/rdma_caller.h transport/rdma_devices.c \
	transport/rdma_devices.h transport/rdma_events.c transport/rdma_events.h \
	transport/rdma_listener.c transport/rdma_listener.h transport/rdma_main.c \
	transport/rdma_queue.c transport/rdma_queue.h transport/rdma_status.h \
	transport/rdma_stream.c transport/rdma_stream.h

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

unit_tests = tests/unit/cargo_file_test tests/unit/complaint_test tests/unit/elf_test \
	tests/unit/host_range_test tests/unit/inquiry_test tests/unit/options_test \
	tests/unit/placement_test tests/unit/plan_files_test tests/unit/wire_test \
	tests/unit/world_test
unit_libraries = liblauncher.a libpmi.a libtransport.a libdiagnose.a libcommon.a \
	$(EVENT_LIBS) $(SODIUM_LIBS) $(JANSSON_LIBS) $(CMOCKA_LIBS)
LDADD = $(unit_libraries)

# An inquiry seeks the keeper beside the program that asks.
EXTRA_tests_unit_inquiry_test_DEPENDENCIES = tests/unit/minirun-keeper
tests/unit/minirun-keeper: libexec/minirun/minirun-keeper
	$(AM_V_GEN)$(MKDIR_P) tests/unit && ln -sf ../../libexec/minirun/minirun-keeper $@
MOSTLYCLEANFILES = tests/unit/minirun-keeper

planning_sources = tests/unit/planning.c tests/unit/planning.h
tests_unit_host_range_test_SOURCES = tests/unit/host_range_test.c $(planning_sources)
tests_unit_options_test_SOURCES = tests/unit/options_test.c $(planning_sources)
tests_unit_placement_test_SOURCES = tests/unit/placement_test.c $(planning_sources)
tests_unit_plan_files_test_SOURCES = tests/unit/plan_files_test.c $(planning_sources)

dist_man_MANS = docs/minirun.1

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = launcher/completions/minirun

tests_unit_cargo_file_test_SOURCES = tests/unit/cargo_file_test.c daemon/cargo_file.c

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
