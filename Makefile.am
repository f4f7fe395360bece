AM_CPPFLAGS = -D_GNU_SOURCE $(EVENT_CFLAGS) $(SODIUM_CFLAGS) $(JANSSON_CFLAGS) $(HWLOC_CFLAGS) \
	$(PMIX_CFLAGS:-I%=-isystem %) $(RDMA_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
# With every symbol bound at the start, a library that does not fit fails there and is diagnosed.
AM_LDFLAGS = -Wl,-z,now -Wl,--as-needed

ARFLAGS = cr

noinst_LIBRARIES = libcommon.a libdiagnose.a libtransport.a libpmi.a liblauncher.a

libcommon_a_SOURCES = common/buffer.c common/buffer.h common/capture.c common/capture.h \
	common/clock.c common/clock.h common/environment.c common/environment.h common/error.c \
	common/error.h common/file.c common/file.h common/finding.c common/finding.h common/list.c \
	common/list.h common/loop.c common/loop.h common/mailbox.c common/mailbox.h \
	common/memory.c common/memory.h common/merge.c common/merge.h common/pack.c common/pack.h \
	common/spawn.c common/spawn.h common/text.c common/text.h common/thread.c common/thread.h

libdiagnose_a_SOURCES = diagnose/autopsy.c diagnose/autopsy.h diagnose/command.c \
	diagnose/command.h diagnose/complaint.c diagnose/complaint.h diagnose/dlopen_log.c \
	diagnose/dlopen_log.h diagnose/elf.c diagnose/elf.h diagnose/evidence.c \
	diagnose/evidence.h diagnose/exec.c diagnose/exec.h diagnose/explain.c diagnose/explain.h \
	diagnose/inquiry.c diagnose/inquiry.h diagnose/load_map.c diagnose/load_map.h \
	diagnose/mention.c diagnose/mention.h diagnose/plugins.c diagnose/plugins.h \
	diagnose/preflight.c diagnose/preflight.h diagnose/search.c diagnose/search.h \
	diagnose/unversioned.c diagnose/unversioned.h diagnose/verdict.c diagnose/verdict.h

libtransport_a_SOURCES = transport/address.c transport/address.h transport/bulletin.c \
	transport/bulletin.h transport/call.c transport/call.h transport/door.c transport/door.h \
	transport/handshake.c transport/handshake.h transport/link.c transport/link.h \
	transport/message.h transport/orders.c transport/orders.h transport/record.c \
	transport/record.h transport/shape.c transport/shape.h transport/start.c transport/start.h

libpmi_a_SOURCES = pmi/gate.c pmi/gate.h pmi/namespace.c pmi/namespace.h pmi/server.c \
	pmi/server.h pmi/store.c pmi/store.h pmi/upcalls.c pmi/upcalls.h pmi/values.c pmi/values.h \
	pmi/wire.c pmi/wire.h pmi/wire_1.c pmi/wire_2.c pmi/wireup.c pmi/wireup.h pmi/world.c \
	pmi/world.h

liblauncher_a_SOURCES = bridge/bridge.c bridge/bridge.h launcher/forwarding.c \
	launcher/forwarding.h launcher/inbox.c launcher/inbox.h launcher/job.c launcher/job.h \
	launcher/judge.c launcher/judge.h launcher/node.c launcher/node.h launcher/node_link.c \
	launcher/reception.c launcher/reception.h launcher/roster.c launcher/roster.h \
	launcher/signals.c launcher/signals.h launcher/status.c launcher/status.h launcher/trace.c \
	launcher/trace.h launcher/verbs.c launcher/verbs.h launcher/verbs_steer.c \
	launcher/check/check.c launcher/check/check.h launcher/check/check_table.c \
	launcher/check/check_table.h launcher/check/drift.c launcher/check/drift.h \
	launcher/check/examination.c launcher/check/examination.h launcher/check/gauge.c \
	launcher/check/gauge.h launcher/check/question.c launcher/check/question.h \
	launcher/check/tally.c launcher/check/tally.h launcher/console/colour.c \
	launcher/console/colour.h launcher/console/console.c launcher/console/console.h \
	launcher/console/escape.c launcher/console/escape.h launcher/console/input.c \
	launcher/console/input.h launcher/console/label.c launcher/console/label.h \
	launcher/console/outlet.c launcher/console/outlet.h launcher/console/progress.c \
	launcher/console/progress.h launcher/console/worker.c launcher/console/worker.h \
	launcher/console/writer.c launcher/console/writer.h launcher/options/app_file.c \
	launcher/options/app_file.h launcher/options/help.c launcher/options/help.h \
	launcher/options/options.c launcher/options/options.h launcher/options/options_settle.c \
	launcher/options/options_settle.h launcher/options/options_table.c \
	launcher/options/options_table.h launcher/options/options_take.c \
	launcher/options/options_take.h launcher/options/policy_words.c \
	launcher/options/policy_words.h launcher/options/text_file.c launcher/options/text_file.h \
	launcher/options/unknown_option.c launcher/options/unknown_option.h \
	launcher/plan/allocation.c launcher/plan/allocation.h launcher/plan/binding.c \
	launcher/plan/binding.h launcher/plan/dealer.c launcher/plan/dealer.h \
	launcher/plan/dry_run.c launcher/plan/dry_run.h launcher/plan/host_list.c \
	launcher/plan/host_list.h launcher/plan/host_range.c launcher/plan/host_range.h \
	launcher/plan/hosts.c launcher/plan/hosts.h launcher/plan/placement.c \
	launcher/plan/placement.h launcher/plan/plan.c launcher/plan/plan.h \
	launcher/plan/plan_display.c launcher/plan/plan_display.h launcher/plan/policy.c \
	launcher/plan/policy.h launcher/plan/pools.c launcher/plan/pools.h \
	launcher/plan/rank_file.c launcher/plan/rank_file.h launcher/plan/seating.c \
	launcher/plan/seating.h launcher/report/compare.c launcher/report/compare.h \
	launcher/report/report.c launcher/report/report.h launcher/report/report_echo.c \
	launcher/report/report_echo.h launcher/report/report_group.c launcher/report/report_json.c \
	launcher/report/report_json.h launcher/report/report_text.c launcher/report/report_text.h \
	launcher/ship/manifest.c launcher/ship/manifest.h launcher/ship/parcel.c \
	launcher/ship/parcel.h launcher/ship/ship.c launcher/ship/ship.h launcher/starter/ssh.c \
	launcher/starter/ssh.h launcher/starter/ssh_words.c launcher/starter/ssh_words.h \
	launcher/starter/starter.c launcher/starter/starter.h launcher/starter/starter_group.c \
	launcher/starter/starter_group.h launcher/starter/starter_local.c \
	launcher/starter/starter_ship.c launcher/starter/starter_slurm.c \
	launcher/starter/starter_ssh.c launcher/starter/starter_tm.c launcher/starter/tether.c \
	launcher/starter/tether.h launcher/wireup/dynamic.c launcher/wireup/dynamic.h \
	launcher/wireup/exchange.c launcher/wireup/exchange.h launcher/wireup/names.c \
	launcher/wireup/names.h

keeper_sources = daemon/cargo_file.c daemon/cargo_file.h daemon/leftovers.c \
	daemon/leftovers.h daemon/keeper.h daemon/keeper/explain.c daemon/keeper/explain.h \
	daemon/keeper/home.c daemon/keeper/home.h daemon/keeper/main.c daemon/keeper/setup.c \
	daemon/keeper/setup.h daemon/keeper/watch.c daemon/keeper/watch.h

daemon_sources = bridge/bridge.c bridge/bridge.h daemon/cargo.c daemon/cargo.h \
	daemon/cargo_file.c daemon/cargo_file.h daemon/commands.c daemon/commands.h \
	daemon/daemon.c daemon/daemon.h daemon/descriptors.c daemon/descriptors.h daemon/ending.c \
	daemon/ending.h daemon/head_start.c daemon/head_start.h daemon/input.c daemon/input.h \
	daemon/keeper.h daemon/launch.c daemon/launch.h daemon/leftovers.c daemon/leftovers.h \
	daemon/main.c daemon/obituary.c daemon/obituary.h daemon/output.c daemon/output.h \
	daemon/pmi_host.c daemon/pmi_host.h daemon/postmortem.c daemon/postmortem.h \
	daemon/rank_environment.c daemon/rank_environment.h daemon/ranks.c daemon/ranks.h \
	daemon/route.c daemon/route.h daemon/survey.c daemon/survey.h daemon/topology.c \
	daemon/topology.h

tm_sources = launcher/tm/main.c launcher/tm/tm_library.c launcher/tm/tm_library.h \
	launcher/tm/tm_protocol.h

rdma_sources = transport/rdma/main.c transport/rdma/rdma_caller.c \
	transport/rdma/rdma_caller.h transport/rdma/rdma_devices.c transport/rdma/rdma_devices.h \
	transport/rdma/rdma_events.c transport/rdma/rdma_events.h transport/rdma/rdma_listener.c \
	transport/rdma/rdma_listener.h transport/rdma/rdma_queue.c transport/rdma/rdma_queue.h \
	transport/rdma/rdma_status.h transport/rdma/rdma_stream.c transport/rdma/rdma_stream.h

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
