/* The handlers that the table of options names. */
#ifndef LAUNCHER_OPTIONS_OPTIONS_TAKE_H
#define LAUNCHER_OPTIONS_OPTIONS_TAKE_H

#include "launcher/options/options_table.h"

/* These fill the option's field, which is of the type shown. */
option_handler take_flag;     /* bool */
option_handler take_text;     /* char * */
option_handler take_pattern;  /* char *, as label.h describes */
option_handler take_hosts;    /* char *, joined by commas */
option_handler take_count;    /* uint32_t, from 1 */
option_handler take_seconds;  /* double */
option_handler take_choice;   /* an enum: `detail` has its words, and synonyms after slashes */
option_handler take_variable; /* struct list of NAME, NAME=VALUE or PREFIX* */

option_handler take_nothing;
option_handler take_mode;
option_handler take_check_object;
option_handler take_per_node;
option_handler take_map_by;
option_handler take_ranks_per_package;
option_handler take_rank_by;
option_handler take_bind_to;
option_handler take_universe;
option_handler take_display;
option_handler take_export;
option_handler take_section_variable;
option_handler take_job_names;
option_handler take_section_names;
option_handler take_parameter;
option_handler take_remote_shell;
option_handler take_ports;
option_handler take_stdin;
option_handler take_ship_file;
option_handler take_output_directory;
option_handler take_output;

/* Gives an option the value of a variable. For a switch, that says whether it is on. */
int take_setting(struct reading *reading, const struct option *option, const char *value);

#endif
