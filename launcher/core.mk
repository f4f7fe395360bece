libcommon_a_SOURCES = \
	common/buffer.c common/buffer.h \
	common/capture.c common/capture.h \
	common/clock.c common/clock.h \
	common/environment.c common/environment.h \
	common/error.c common/error.h \
	common/file.c common/file.h \
	common/finding.c common/finding.h \
	common/list.c common/list.h \
	common/loop.c common/loop.h \
	common/mailbox.c common/mailbox.h \
	common/memory.c common/memory.h \
	common/merge.c common/merge.h \
	common/pack.c common/pack.h \
	common/spawn.c common/spawn.h \
	common/text.c common/text.h
libtransport_a_SOURCES = \
	transport/address.c transport/address.h \
	transport/bulletin.c transport/bulletin.h \
	transport/call.c transport/call.h \
	transport/door.c transport/door.h \
	transport/handshake.c transport/handshake.h \
	transport/link.c transport/link.h \
	transport/message.h \
	transport/orders.c transport/orders.h \
	transport/record.c transport/record.h \
	transport/shape.c transport/shape.h \
	transport/start.c transport/start.h
libpmi_a_SOURCES = \
	pmi/gate.c pmi/gate.h \
	pmi/namespace.c pmi/namespace.h \
	pmi/server.c pmi/server.h \
	pmi/store.c pmi/store.h \
	pmi/upcalls.c pmi/upcalls.h \
	pmi/values.c pmi/values.h \
	pmi/wire.c pmi/wire.h \
	pmi/wire_1.c \
	pmi/wire_2.c \
	pmi/wireup.c pmi/wireup.h \
	pmi/world.c pmi/world.h
keeper_sources = \
	daemon/keeper.h \
	daemon/keeper_explain.c daemon/keeper_explain.h \
	daemon/keeper_home.c daemon/keeper_home.h \
	daemon/keeper_main.c \
	daemon/keeper_setup.c daemon/keeper_setup.h \
	daemon/keeper_watch.c daemon/keeper_watch.h \
	daemon/cargo_file.c daemon/cargo_file.h \
	daemon/leftovers.c daemon/leftovers.h
daemon_sources = \
	bridge/bridge.c bridge/bridge.h \
	daemon/cargo.c daemon/cargo.h \
	daemon/cargo_file.c daemon/cargo_file.h \
	daemon/commands.c daemon/commands.h \
	daemon/daemon.c daemon/daemon.h \
	daemon/ending.c daemon/ending.h \
	daemon/head_start.c daemon/head_start.h \
	daemon/input.c daemon/input.h \
	daemon/keeper.h \
	daemon/leftovers.c daemon/leftovers.h \
	daemon/main.c \
	daemon/output.c daemon/output.h \
	daemon/pmi_host.c daemon/pmi_host.h \
	daemon/postmortem.c daemon/postmortem.h \
	daemon/rank_environment.c daemon/rank_environment.h \
	daemon/ranks.c daemon/ranks.h \
	daemon/route.c daemon/route.h \
	daemon/survey.c daemon/survey.h \
	daemon/topology.c daemon/topology.h
launcher_sources = \
	launcher/check.c launcher/check.h \
	launcher/check_table.c launcher/check_table.h \
	launcher/colour.c launcher/colour.h \
	launcher/compare.c launcher/compare.h \
	launcher/console.c launcher/console.h \
	launcher/drift.c launcher/drift.h \
	launcher/dynamic.c launcher/dynamic.h \
	launcher/escape.c launcher/escape.h \
	launcher/exchange.c launcher/exchange.h \
	launcher/forwarding.c launcher/forwarding.h \
	launcher/inbox.c launcher/inbox.h \
	launcher/input.c launcher/input.h \
	launcher/job.c launcher/job.h \
	launcher/judge.c launcher/judge.h \
	launcher/label.c launcher/label.h \
	launcher/manifest.c launcher/manifest.h \
	launcher/names.c launcher/names.h \
	launcher/node.c launcher/node.h \
	launcher/outlet.c launcher/outlet.h \
	launcher/progress.c launcher/progress.h \
	launcher/question.c launcher/question.h \
	launcher/reception.c launcher/reception.h \
	launcher/report.c launcher/report.h \
	launcher/report_echo.c launcher/report_echo.h \
	launcher/report_json.c launcher/report_json.h \
	launcher/report_text.c launcher/report_text.h \
	launcher/roster.c launcher/roster.h \
	launcher/ship.c launcher/ship.h \
	launcher/signals.c launcher/signals.h \
	launcher/ssh.c launcher/ssh.h \
	launcher/ssh_words.c launcher/ssh_words.h \
	launcher/starter.c launcher/starter.h \
	launcher/starter_local.c \
	launcher/starter_ship.c \
	launcher/starter_ssh.c \
	launcher/status.c launcher/status.h \
	launcher/tally.c launcher/tally.h \
	launcher/tether.c launcher/tether.h \
	launcher/trace.c launcher/trace.h \
	launcher/worker.c launcher/worker.h \
	launcher/writer.c launcher/writer.h
