AM_CPPFLAGS = -include config.h -D_GNU_SOURCE $(EVENT_CFLAGS) $(SODIUM_CFLAGS) $(JANSSON_CFLAGS) \
	$(HWLOC_CFLAGS) $(PMIX_CFLAGS:-I%=-isystem %) $(RDMA_CFLAGS) $(DW_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
# With every symbol bound at the start, a library that does not fit fails there and is diagnosed.
AM_LDFLAGS = -Wl,-z,now -Wl,--as-needed

ARFLAGS = cr

# One library for each folder, lowest layer first. A program takes from them only what it calls.
noinst_LIBRARIES = \
	libcommon.a \
	libprotocol.a \
	libtransport.a \
	libdiagnose.a \
	libpmi.a \
	librdma.a \
	libstacks.a \
	libnetwork.a \
	libkeeper.a \
	libdaemon.a \
	liblauncher.a

libcommon_a_SOURCES = \
	common/buffer.c \
	common/buffer.h \
	common/capture.c \
	common/capture.h \
	common/child.c \
	common/child.h \
	common/clock.c \
	common/clock.h \
	common/environment.c \
	common/environment.h \
	common/error.c \
	common/error.h \
	common/file.c \
	common/file.h \
	common/finding.c \
	common/finding.h \
	common/finding_kind.c \
	common/finding_kind.h \
	common/limit.c \
	common/limit.h \
	common/list.c \
	common/list.h \
	common/loop.c \
	common/loop.h \
	common/memory.c \
	common/memory.h \
	common/merge.c \
	common/merge.h \
	common/pack.c \
	common/pack.h \
	common/spawn.c \
	common/spawn.h \
	common/task.c \
	common/task.h \
	common/text.c \
	common/text.h \
	common/thread.c \
	common/thread.h

libprotocol_a_SOURCES = \
	protocol/bootstrap.c \
	protocol/bootstrap.h \
	protocol/diagnosis.c \
	protocol/diagnosis.h \
	protocol/gpus.c \
	protocol/gpus.h \
	protocol/handshake.c \
	protocol/handshake.h \
	protocol/keeper_report.c \
	protocol/keeper_report.h \
	protocol/message.c \
	protocol/message.h \
	protocol/message_name.c \
	protocol/message_name.h \
	protocol/peer.c \
	protocol/peer.h \
	protocol/relay.c \
	protocol/relay.h \
	protocol/stack.c \
	protocol/stack.h \
	protocol/timeouts.h \
	protocol/tm.h \
	protocol/topology.c \
	protocol/topology.h \
	protocol/wireup.h \
	protocol/world.c \
	protocol/world.h

libtransport_a_SOURCES = \
	transport/address.c \
	transport/address.h \
	transport/address_state.c \
	transport/address_state.h \
	transport/dial.c \
	transport/dial.h \
	transport/link.c \
	transport/link.h \
	transport/listener.c \
	transport/listener.h \
	transport/record.c \
	transport/record.h \
	transport/tcp_state.c \
	transport/tcp_state.h

libdiagnose_a_SOURCES = \
	diagnose/backtrace.c \
	diagnose/backtrace.h \
	diagnose/command.c \
	diagnose/command.h \
	diagnose/diagnose_request.c \
	diagnose/diagnose_request.h \
	diagnose/dlopen_log.c \
	diagnose/dlopen_log.h \
	diagnose/elf.c \
	diagnose/elf.h \
	diagnose/evidence.c \
	diagnose/evidence.h \
	diagnose/exec.c \
	diagnose/exec.h \
	diagnose/explain.c \
	diagnose/explain.h \
	diagnose/failure.c \
	diagnose/failure.h \
	diagnose/help_text.c \
	diagnose/help_text.h \
	diagnose/last_words.c \
	diagnose/last_words.h \
	diagnose/linked.c \
	diagnose/linked.h \
	diagnose/load_map.c \
	diagnose/load_map.h \
	diagnose/loader_error.c \
	diagnose/loader_error.h \
	diagnose/mention.c \
	diagnose/mention.h \
	diagnose/mpi_library.c \
	diagnose/mpi_library.h \
	diagnose/origin.c \
	diagnose/origin.h \
	diagnose/plugins.c \
	diagnose/plugins.h \
	diagnose/pmix_choice.c \
	diagnose/pmix_choice.h \
	diagnose/python.c \
	diagnose/python.h \
	diagnose/search.c \
	diagnose/search.h \
	diagnose/serve.c \
	diagnose/serve.h \
	diagnose/unversioned.c \
	diagnose/unversioned.h \
	diagnose/wrapper.c \
	diagnose/wrapper.h

libpmi_a_SOURCES = \
	pmi/callbacks.h \
	pmi/pmix_proxy.c \
	pmi/pmix_proxy.h \
	pmi/server.c \
	pmi/server.h \
	pmi/service.h \
	pmi/store.c \
	pmi/store.h \
	pmi/wire.c \
	pmi/wire.h \
	pmi/wire_1.c \
	pmi/wire_2.c \
	pmi/worlds.c \
	pmi/worlds.h
if PMIX
libpmi_a_SOURCES += \
	pmi/events.c \
	pmi/events.h \
	pmi/groups.c \
	pmi/groups.h \
	pmi/info.c \
	pmi/info.h \
	pmi/libpmix.c \
	pmi/libpmix.h \
	pmi/namespace.c \
	pmi/namespace.h \
	pmi/packing.c \
	pmi/packing.h \
	pmi/query.c \
	pmi/query.h \
	pmi/service.c \
	pmi/spawn_request.c \
	pmi/spawn_request.h \
	pmi/upcalls.c \
	pmi/upcalls.h \
	pmi/values.c \
	pmi/values.h
else
libpmi_a_SOURCES += pmi/service_absent.c
endif

librdma_a_SOURCES = \
	rdma/rdma_client.c \
	rdma/rdma_client.h \
	rdma/rdma_dial.c \
	rdma/rdma_dial.h \
	rdma/rdma_listen.c \
	rdma/rdma_listen.h \
	rdma/rdma_status.h \
	rdma/rdma_steer.c \
	rdma/rdma_steer.h

libstacks_a_SOURCES = \
	stacks/callee.c \
	stacks/callee.h \
	stacks/names.c \
	stacks/names.h \
	stacks/process.c \
	stacks/process.h \
	stacks/sample.c \
	stacks/sample.h \
	stacks/stacks.c \
	stacks/stacks.h \
	stacks/tracee.c \
	stacks/tracee.h \
	stacks/tracer.c \
	stacks/tracer.h \
	stacks/unwinder.c \
	stacks/unwinder.h

libnetwork_a_SOURCES = \
	network/open_mpi_error.c \
	network/open_mpi_error.h \
	network/interfaces.c \
	network/interfaces.h \
	network/kernel_tables.c \
	network/kernel_tables.h \
	network/mpi_interface.c \
	network/mpi_interface.h \
	network/peer_dial.c \
	network/peer_dial.h \
	network/peer_listen.c \
	network/peer_listen.h \
	network/peer_ticket.c \
	network/peer_ticket.h \
	network/probe.c \
	network/probe.h \
	network/rdma_relay.c \
	network/rdma_relay.h \
	network/relay_stream.c \
	network/relay_stream.h \
	network/stalls.c \
	network/stalls.h

libkeeper_a_SOURCES = \
	keeper/daemon_fds.h \
	keeper/leftovers.c \
	keeper/leftovers.h \
	keeper/link_watch.c \
	keeper/link_watch.h \
	keeper/private_directory.c \
	keeper/private_directory.h \
	keeper/setup.c \
	keeper/setup.h \
	keeper/shipped_file.c \
	keeper/shipped_file.h \
	keeper/uplink.c \
	keeper/uplink.h \
	keeper/watch.c \
	keeper/watch.h \
	keeper/watchdog.c \
	keeper/watchdog.h

libdaemon_a_SOURCES = \
	daemon/blocking.c \
	daemon/blocking.h \
	daemon/daemon.c \
	daemon/daemon.h \
	daemon/deaths.c \
	daemon/deaths.h \
	daemon/failure_stack.c \
	daemon/failure_stack.h \
	daemon/gpus.c \
	daemon/gpus.h \
	daemon/hardware.c \
	daemon/hardware.h \
	daemon/inbox.c \
	daemon/inbox.h \
	daemon/input.c \
	daemon/input.h \
	daemon/launch.c \
	daemon/launch.h \
	daemon/network_host.c \
	daemon/network_host.h \
	daemon/node_causes.c \
	daemon/node_causes.h \
	daemon/output.c \
	daemon/output.h \
	daemon/pmi_host.c \
	daemon/pmi_host.h \
	daemon/pmix_library.c \
	daemon/pmix_library.h \
	daemon/prewarm.c \
	daemon/prewarm.h \
	daemon/program.c \
	daemon/program.h \
	daemon/queries.c \
	daemon/queries.h \
	daemon/rank_diagnosis.c \
	daemon/rank_diagnosis.h \
	daemon/rank_end.c \
	daemon/rank_end.h \
	daemon/rank_environment.c \
	daemon/rank_environment.h \
	daemon/ranks.c \
	daemon/ranks.h \
	daemon/relay_host.c \
	daemon/relay_host.h \
	daemon/route.c \
	daemon/route.h \
	daemon/second_claim.c \
	daemon/second_claim.h \
	daemon/ship_receive.c \
	daemon/ship_receive.h \
	daemon/shutdown.c \
	daemon/shutdown.h \
	daemon/stack_queries.c \
	daemon/stack_queries.h \
	daemon/terminal.c \
	daemon/terminal.h \
	daemon/timeline.c \
	daemon/timeline.h \
	daemon/usage.c \
	daemon/usage.h \
	daemon/worlds.c \
	daemon/worlds.h \
	daemon/traceback.c \
	daemon/traceback.h \
	daemon/user_signals.c \
	daemon/user_signals.h

liblauncher_a_SOURCES = \
	launcher/admission.c \
	launcher/admission.h \
	launcher/builds.c \
	launcher/builds.h \
	launcher/capacity.c \
	launcher/capacity.h \
	launcher/compare.c \
	launcher/compare.h \
	launcher/console/fold.c \
	launcher/console/fold.h \
	launcher/console/help_filter.c \
	launcher/console/help_filter.h \
	launcher/dry_run.c \
	launcher/dry_run.h \
	launcher/inbox.c \
	launcher/inbox.h \
	launcher/parts.c \
	launcher/parts.h \
	launcher/progress.c \
	launcher/progress.h \
	launcher/run.c \
	launcher/run.h \
	launcher/spawn_beside.c \
	launcher/spawn_beside.h \
	launcher/spawn_hints.c \
	launcher/spawn_hints.h \
	launcher/signals.c \
	launcher/signals.h \
	launcher/status.c \
	launcher/status.h \
	launcher/summary.c \
	launcher/summary.h \
	launcher/tools/quick_start.c \
	launcher/tools/quick_start.h \
	launcher/tools/skip.c \
	launcher/tools/skip.h \
	launcher/tools/terminal.c \
	launcher/tools/terminal.h \
	launcher/tools/usage.c \
	launcher/tools/usage.h \
	launcher/world_retire.c \
	launcher/world_retire.h \
	launcher/world_spawn.c \
	launcher/world_spawn.h \
	launcher/world_start.c \
	launcher/world_start.h \
	launcher/check/bandwidth.c \
	launcher/check/bandwidth.h \
	launcher/check/check.c \
	launcher/check/check.h \
	launcher/check/check_table.c \
	launcher/check/check_table.h \
	launcher/check/drift.c \
	launcher/check/drift.h \
	launcher/check/good_hosts.c \
	launcher/check/good_hosts.h \
	launcher/check/link_probe.c \
	launcher/check/link_probe.h \
	launcher/check/node_check.c \
	launcher/check/node_check.h \
	launcher/check/peer_check.c \
	launcher/check/peer_check.h \
	launcher/check/tally.c \
	launcher/check/tally.h \
	launcher/console/console.c \
	launcher/console/console.h \
	launcher/console/destinations.c \
	launcher/console/destinations.h \
	launcher/console/input.c \
	launcher/console/input.h \
	launcher/console/loader_lines.c \
	launcher/console/loader_lines.h \
	launcher/console/output_file.c \
	launcher/console/output_file.h \
	launcher/console/sink.c \
	launcher/console/sink.h \
	launcher/console/spool.c \
	launcher/console/spool.h \
	launcher/console/trace.c \
	launcher/console/trace.h \
	launcher/console/writer.c \
	launcher/console/writer.h \
	launcher/hang/hang.c \
	launcher/hang/hang.h \
	launcher/hang/protocol_check.c \
	launcher/hang/protocol_check.h \
	launcher/hang/python_check.c \
	launcher/hang/python_check.h \
	launcher/hang/stack_rounds.c \
	launcher/hang/stack_rounds.h \
	launcher/network/advice.c \
	launcher/network/advice.h \
	launcher/network/map.c \
	launcher/network/map.h \
	launcher/network/network_watch.c \
	launcher/network/network_watch.h \
	launcher/network/path_fault.c \
	launcher/network/path_fault.h \
	launcher/network/probe_round.c \
	launcher/network/probe_round.h \
	launcher/options/agents.c \
	launcher/options/agents.h \
	launcher/options/app_file.c \
	launcher/options/app_file.h \
	launcher/options/help.c \
	launcher/options/help.h \
	launcher/options/mca.c \
	launcher/options/mca.h \
	launcher/options/mca_file.c \
	launcher/options/mca_file.h \
	launcher/options/mca_keys.c \
	launcher/options/mca_keys.h \
	launcher/options/mca_user_file.c \
	launcher/options/mca_user_file.h \
	launcher/options/options.c \
	launcher/options/options.h \
	launcher/options/options_table.c \
	launcher/options/options_table.h \
	launcher/options/options_take.c \
	launcher/options/options_take.h \
	launcher/options/peer_options.c \
	launcher/options/peer_options.h \
	launcher/options/peer_values.c \
	launcher/options/peer_values.h \
	launcher/options/policy.c \
	launcher/options/policy.h \
	launcher/plan/allocation.c \
	launcher/plan/allocation.h \
	launcher/plan/bind_objects.c \
	launcher/plan/bind_objects.h \
	launcher/plan/binding.c \
	launcher/plan/binding.h \
	launcher/plan/cpu_set.c \
	launcher/plan/cpu_set.h \
	launcher/plan/forwarding.c \
	launcher/plan/forwarding.h \
	launcher/plan/gpu_shares.c \
	launcher/plan/gpu_shares.h \
	launcher/plan/host_list.c \
	launcher/plan/host_list.h \
	launcher/plan/hosts.c \
	launcher/plan/hosts.h \
	launcher/plan/leave_out.c \
	launcher/plan/leave_out.h \
	launcher/plan/login_variables.c \
	launcher/plan/login_variables.h \
	launcher/plan/mapper.c \
	launcher/plan/mapper.h \
	launcher/plan/plan.c \
	launcher/plan/plan.h \
	launcher/plan/plan_display.c \
	launcher/plan/plan_display.h \
	launcher/plan/pools.c \
	launcher/plan/pools.h \
	launcher/plan/spawn_map.c \
	launcher/plan/spawn_map.h \
	launcher/plan/rank_file.c \
	launcher/plan/rank_file.h \
	launcher/relay/relay.c \
	launcher/relay/relay.h \
	launcher/relay/relay_tree.c \
	launcher/relay/relay_tree.h \
	launcher/report/blame.c \
	launcher/report/blame.h \
	launcher/report/report.c \
	launcher/report/report.h \
	launcher/report/report_json.c \
	launcher/report/report_json.h \
	launcher/report/report_text.c \
	launcher/report/report_text.h \
	launcher/report/stack_set.c \
	launcher/report/stack_set.h \
	launcher/report/stack_words.c \
	launcher/report/stack_words.h \
	launcher/ship/convoy.c \
	launcher/ship/convoy.h \
	launcher/ship/load_query.c \
	launcher/ship/load_query.h \
	launcher/ship/manifest.c \
	launcher/ship/manifest.h \
	launcher/ship/ship.c \
	launcher/ship/ship.h \
	launcher/ship/ship_file.c \
	launcher/ship/ship_file.h \
	launcher/starter/batch_step.c \
	launcher/starter/batch_step.h \
	launcher/starter/keeper.c \
	launcher/starter/keeper.h \
	launcher/starter/keeper_child.c \
	launcher/starter/keeper_child.h \
	launcher/starter/slurm_gpus.c \
	launcher/starter/slurm_gpus.h \
	launcher/starter/slurm_queue.c \
	launcher/starter/slurm_queue.h \
	launcher/starter/ssh.c \
	launcher/starter/ssh.h \
	launcher/starter/ssh_errors.c \
	launcher/starter/ssh_errors.h \
	launcher/starter/ssh_log.c \
	launcher/starter/ssh_log.h \
	launcher/starter/ssh_share.c \
	launcher/starter/ssh_share.h \
	launcher/starter/starter.c \
	launcher/starter/starter.h \
	launcher/starter/starter_agent.c \
	launcher/starter/starter_local.c \
	launcher/starter/starter_ship.c \
	launcher/starter/starter_slurm.c \
	launcher/starter/starter_ssh.c \
	launcher/starter/starter_tm.c \
	launcher/state/deaths.c \
	launcher/state/deaths.h \
	launcher/state/exit_policy.c \
	launcher/state/exit_policy.h \
	launcher/state/job.c \
	launcher/state/job.h \
	launcher/state/node.c \
	launcher/state/node.h \
	launcher/state/node_send.c \
	launcher/state/node_send.h \
	launcher/state/rank_table.c \
	launcher/state/rank_table.h \
	launcher/text/escape.c \
	launcher/text/escape.h \
	launcher/text/host_range.c \
	launcher/text/host_range.h \
	launcher/text/label.c \
	launcher/text/label.h \
	launcher/text/text_file.c \
	launcher/text/text_file.h \
	launcher/wireup/exchange.c \
	launcher/wireup/exchange.h \
	launcher/wireup/names.c \
	launcher/wireup/names.h

libverbs_a_SOURCES = \
	rdma/verbs_devices.c \
	rdma/verbs_devices.h \
	rdma/verbs_dial.c \
	rdma/verbs_dial.h \
	rdma/verbs_events.c \
	rdma/verbs_events.h \
	rdma/verbs_listen.c \
	rdma/verbs_listen.h \
	rdma/verbs_queue.c \
	rdma/verbs_queue.h \
	rdma/verbs_stream.c \
	rdma/verbs_stream.h

# The programs lie side by side and find each other that way, so the tree can be moved.
pkglibexec_PROGRAMS = \
	libexec/minirun/minirun \
	libexec/minirun/minirun-keeper \
	libexec/minirun/minirund \
	libexec/minirun/minirun-tm

shared_libraries = libnetwork.a librdma.a libdiagnose.a libtransport.a libprotocol.a libcommon.a

libexec_minirun_minirun_SOURCES = launcher/main.c
libexec_minirun_minirun_LDADD = liblauncher.a $(shared_libraries) \
	$(EVENT_LIBS) $(SODIUM_LIBS) $(JANSSON_LIBS)

libexec_minirun_minirun_keeper_SOURCES = keeper/main.c
libexec_minirun_minirun_keeper_LDADD = libkeeper.a $(shared_libraries)
libexec_minirun_minirun_keeper_LDFLAGS = $(AM_LDFLAGS) $(KEEPER_LDFLAGS)

libexec_minirun_minirund_SOURCES = daemon/main.c
libexec_minirun_minirund_LDADD = libdaemon.a libkeeper.a libpmi.a libstacks.a $(shared_libraries) \
	$(HWLOC_LIBS) $(EVENT_LIBS) $(SODIUM_LIBS) -lutil -ldl
libexec_minirun_minirund_LDFLAGS = $(AM_LDFLAGS) -Wl,--dynamic-list=$(srcdir)/daemon/exports.list

libexec_minirun_minirun_tm_SOURCES = \
	tm/main.c \
	tm/tm_library.c \
	tm/tm_library.h
libexec_minirun_minirun_tm_LDADD = libcommon.a -ldl

if RDMA
noinst_LIBRARIES += libverbs.a
pkglibexec_PROGRAMS += libexec/minirun/minirun-rdma
endif
libexec_minirun_minirun_rdma_SOURCES = rdma/main.c
libexec_minirun_minirun_rdma_LDADD = libverbs.a $(shared_libraries) $(RDMA_LIBS) $(EVENT_LIBS)

if STACKS
pkglibexec_PROGRAMS += libexec/minirun/minirun-stacks
endif
libexec_minirun_minirun_stacks_SOURCES = \
	stacks/dw_calls.c \
	stacks/dw_calls.h \
	stacks/dw_lines.c \
	stacks/dw_lines.h \
	stacks/dw_maps.c \
	stacks/dw_maps.h \
	stacks/dw_object.c \
	stacks/dw_object.h \
	stacks/dw_resolve.c \
	stacks/dw_resolve.h \
	stacks/dw_unwind.c \
	stacks/dw_unwind.h \
	stacks/main.c
libexec_minirun_minirun_stacks_LDADD = libstacks.a libdiagnose.a libprotocol.a libcommon.a \
	$(DW_LIBS) -ldl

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

unit_tests = \
	tests/unit/blame_test \
	tests/unit/console_test \
	tests/unit/diagnose_test \
	tests/unit/elf_test \
	tests/unit/exchange_test \
	tests/unit/handshake_test \
	tests/unit/host_range_test \
	tests/unit/inbox_test \
	tests/unit/last_words_test \
	tests/unit/loader_error_test \
	tests/unit/merge_test \
	tests/unit/network_map_test \
	tests/unit/network_node_test \
	tests/unit/options_test \
	tests/unit/origin_test \
	tests/unit/placement_test \
	tests/unit/plan_files_test \
	tests/unit/relay_stream_test \
	tests/unit/report_test \
	tests/unit/shipped_file_test \
	tests/unit/wire_test \
	tests/unit/world_test
LDADD = liblauncher.a libkeeper.a libpmi.a $(shared_libraries) \
	$(EVENT_LIBS) $(SODIUM_LIBS) $(JANSSON_LIBS) $(CMOCKA_LIBS)

# A diagnosis looks for the keeper beside the program that asks.
EXTRA_tests_unit_diagnose_test_DEPENDENCIES = tests/unit/minirun-keeper
tests/unit/minirun-keeper: libexec/minirun/minirun-keeper
	$(AM_V_GEN)$(MKDIR_P) tests/unit && ln -sf ../../libexec/minirun/minirun-keeper $@
MOSTLYCLEANFILES = tests/unit/minirun-keeper

# These name the few objects that they need, so that a new dependency fails to link.
base_libraries = libprotocol.a libcommon.a $(EVENT_LIBS) $(JANSSON_LIBS) $(CMOCKA_LIBS)
tests_unit_blame_test_LDADD = \
	launcher/report/blame.o \
	launcher/report/report.o \
	launcher/report/stack_set.o \
	launcher/report/stack_words.o \
	launcher/text/escape.o \
	diagnose/evidence.o \
	$(base_libraries)
tests_unit_console_test_LDADD = \
	launcher/console/console.o \
	launcher/console/destinations.o \
	launcher/console/fold.o \
	launcher/console/help_filter.o \
	launcher/console/loader_lines.o \
	launcher/console/output_file.o \
	launcher/console/sink.o \
	launcher/console/spool.o \
	launcher/console/writer.o \
	launcher/text/host_range.o \
	launcher/text/label.o \
	diagnose/evidence.o \
	diagnose/help_text.o \
	$(base_libraries) $(SODIUM_LIBS)
tests_unit_exchange_test_LDADD = \
	launcher/wireup/exchange.o \
	launcher/wireup/names.o \
	$(base_libraries)
tests_unit_report_test_LDADD = \
	launcher/report/blame.o \
	launcher/report/report.o \
	launcher/report/stack_set.o \
	launcher/report/report_json.o \
	launcher/report/report_text.o \
	launcher/report/stack_words.o \
	launcher/text/escape.o \
	launcher/text/host_range.o \
	diagnose/evidence.o \
	$(base_libraries)

# So does the taking of stacks for minirun-stacks. That test reads its own lines.
if STACKS
unit_tests += tests/unit/stacks_test
endif
tests_unit_stacks_test_CFLAGS = $(AM_CFLAGS) -g
tests_unit_stacks_test_LDADD = libstacks.a $(LDADD) -ldl
EXTRA_tests_unit_stacks_test_DEPENDENCIES = tests/unit/minirun-stacks
tests/unit/minirun-stacks: libexec/minirun/minirun-stacks
	$(AM_V_GEN)$(MKDIR_P) tests/unit && ln -sf ../../libexec/minirun/minirun-stacks $@
MOSTLYCLEANFILES += tests/unit/minirun-stacks

planning_sources = \
	tests/unit/planning.c \
	tests/unit/planning.h
tests_unit_host_range_test_SOURCES = tests/unit/host_range_test.c $(planning_sources)
tests_unit_options_test_SOURCES = tests/unit/options_test.c $(planning_sources)
tests_unit_placement_test_SOURCES = tests/unit/placement_test.c $(planning_sources)
tests_unit_plan_files_test_SOURCES = tests/unit/plan_files_test.c $(planning_sources)

dist_man_MANS = docs/minirun.1

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = launcher/completions/minirun

if CMOCKA
check_PROGRAMS = $(unit_tests)
endif

# To run only some: make check SUITE=e2e/launch.bats
check-local: all $(check_PROGRAMS)
	MINIRUN_BUILD=$(abs_builddir) $(abs_srcdir)/tests/run $(SUITE:%=$(abs_srcdir)/tests/%)

# For use while editing: the unit tests, and the job tests that are tagged as quick.
check-quick: all $(check_PROGRAMS)
	MINIRUN_BUILD=$(abs_builddir) $(abs_srcdir)/tests/run -t quick \
	    $(abs_srcdir)/tests/e2e/*.bats $(abs_srcdir)/tests/unit/*_test.c

.PHONY: bench check-quick
bench: all
	MINIRUN_BUILD=$(abs_builddir) $(abs_srcdir)/tests/bench/run
	MINIRUN_BUILD=$(abs_builddir) $(abs_srcdir)/tests/bench/spawns

EXTRA_DIST = README.md CONTRIBUTING.md LICENSE quickstart .clang-format .clang-tidy docs examples \
	tests/bench tests/e2e tests/fuzz tests/lab tests/programs tests/rdma tests/systems packaging \
	daemon/exports.list tests/packaging tests/races tests/run
