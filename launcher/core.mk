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
	daemon/bridge.c daemon/bridge.h \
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
launcher_sources =
