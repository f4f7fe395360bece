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
	launcher/rank_file.c launcher/rank_file.h \
	launcher/text_file.c launcher/text_file.h
