diagnose_sources = \
	diagnose/autopsy.c diagnose/autopsy.h \
	diagnose/command.c diagnose/command.h \
	diagnose/complaint.c diagnose/complaint.h \
	diagnose/dlopen_log.c diagnose/dlopen_log.h \
	diagnose/elf.c diagnose/elf.h \
	diagnose/exec.c diagnose/exec.h \
	diagnose/explain.c diagnose/explain.h \
	diagnose/inquiry.c diagnose/inquiry.h \
	diagnose/plugins.c diagnose/plugins.h \
	diagnose/search.c diagnose/search.h \
	diagnose/survey.c diagnose/survey.h \
	diagnose/trace.c diagnose/trace.h \
	diagnose/unversioned.c diagnose/unversioned.h \
	diagnose/verdict.c diagnose/verdict.h
