tm_sources = launcher/tm_main.c launcher/tm_library.c launcher/tm_library.h launcher/tm_protocol.h
batch_sources = \
	launcher/starter_group.c launcher/starter_group.h \
	launcher/starter_slurm.c \
	launcher/starter_tm.c
