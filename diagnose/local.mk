diagnose_sources = \
	diagnose/autopsy.c diagnose/autopsy.h \
	diagnose/command.c diagnose/command.h \
	diagnose/complaint.c diagnose/complaint.h \
	diagnose/dlopen_log.c diagnose/dlopen_log.h \
	diagnose/elf.c diagnose/elf.h \
	diagnose/evidence.c diagnose/evidence.h \
	diagnose/exec.c diagnose/exec.h \
	diagnose/explain.c diagnose/explain.h \
	diagnose/inquiry.c diagnose/inquiry.h \
	diagnose/mention.c diagnose/mention.h \
	diagnose/plugins.c diagnose/plugins.h \
	diagnose/search.c diagnose/search.h \
	diagnose/survey.c diagnose/survey.h \
	diagnose/trace.c diagnose/trace.h \
	diagnose/unversioned.c diagnose/unversioned.h \
	diagnose/verdict.c diagnose/verdict.h

unit_tests += tests/unit/complaint_test tests/unit/elf_test tests/unit/inquiry_test

# An inquiry seeks the keeper beside the program that asks.
EXTRA_tests_unit_inquiry_test_DEPENDENCIES = tests/unit/minirun-keeper
tests/unit/minirun-keeper: libexec/minirun/minirun-keeper
	$(AM_V_GEN)$(MKDIR_P) tests/unit && ln -sf ../../libexec/minirun/minirun-keeper $@
MOSTLYCLEANFILES = tests/unit/minirun-keeper
