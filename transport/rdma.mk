rdma_sources = \
	transport/rdma_caller.c transport/rdma_caller.h \
	transport/rdma_devices.c transport/rdma_devices.h \
	transport/rdma_events.c transport/rdma_events.h \
	transport/rdma_listener.c transport/rdma_listener.h \
	transport/rdma_main.c \
	transport/rdma_queue.c transport/rdma_queue.h \
	transport/rdma_status.h \
	transport/rdma_stream.c transport/rdma_stream.h
verbs_sources = \
	bridge/bridge.c bridge/bridge.h \
	launcher/verbs.c launcher/verbs.h \
	launcher/verbs_steer.c
