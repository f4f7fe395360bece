/* The handlers that the table of options names. */
#pragma once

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
option_handler take_ranks_per_object; /* `detail` may complete the value */
option_handler take_cpu_set;
option_handler take_rank_by;
option_handler take_bind_to;
option_handler take_universe;
option_handler take_rank;
option_handler take_wires;
option_handler take_fanout;
option_handler take_signalled_deaths;
option_handler take_fault_tolerance;
option_handler take_initial_handler;
option_handler take_process_set;
option_handler take_display;
option_handler take_export;
option_handler take_app_variable;
option_handler take_job_names;
option_handler take_app_names;
option_handler take_remote_shell;
option_handler take_ports;
option_handler take_stdin;
option_handler take_ship_file;
option_handler take_tune_files;
option_handler take_output_directory;

/* Does a variable's value turn a switch off? */
bool take_is_off(const char *value);
/* Gives an option the value of a variable. For a switch, that says whether it is on. */
int take_from_variable(struct parser *parser, const struct option_spec *option, const char *value);

/* Calls `take` for each item of a comma-separated list. */
int take_each(struct parser *parser, const struct option_spec *option, const char *value,
              option_handler *take);

/* Fails unless `entry` is NAME, NAME=VALUE or PREFIX*. */
int take_check_name(struct parser *parser, const char *entry);

/* Keeps one warning for each subject, however many programs earn it. `warning` may be NULL. */
void take_warning(struct parser *parser, struct finding *warning);
/* Calls the option's handler, and adds advice if it refuses a value of another launcher's. */
int take_value(struct parser *parser, const struct option_spec *option, const char *value);
