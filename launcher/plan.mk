plan_sources = \
	launcher/allocation.c launcher/allocation.h \
	launcher/app_file.c launcher/app_file.h \
	launcher/binding.c launcher/binding.h \
	launcher/dry_run.c launcher/dry_run.h \
	launcher/help.c launcher/help.h \
	launcher/host_list.c launcher/host_list.h \
	launcher/host_range.c launcher/host_range.h \
	launcher/hosts.c launcher/hosts.h \
	launcher/options.c launcher/options.h \
	launcher/options_table.c launcher/options_table.h \
	launcher/options_take.c launcher/options_take.h \
	launcher/placement.c launcher/placement.h \
	launcher/plan.c launcher/plan.h \
	launcher/plan_display.c launcher/plan_display.h \
	launcher/policy.c launcher/policy.h \
	launcher/pools.c launcher/pools.h \
	launcher/rank_file.c launcher/rank_file.h \
	launcher/text_file.c launcher/text_file.h

unit_tests += tests/unit/host_range_test tests/unit/options_test tests/unit/placement_test \
	tests/unit/plan_files_test
planning_sources = tests/unit/planning.c tests/unit/planning.h
tests_unit_host_range_test_SOURCES = tests/unit/host_range_test.c $(planning_sources)
tests_unit_options_test_SOURCES = tests/unit/options_test.c $(planning_sources)
tests_unit_placement_test_SOURCES = tests/unit/placement_test.c $(planning_sources)
tests_unit_plan_files_test_SOURCES = tests/unit/plan_files_test.c $(planning_sources)

dist_man_MANS = docs/minirun.1

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = launcher/completions/minirun
