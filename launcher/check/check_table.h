/* The result of --check. */
#pragma once

#include "launcher/check/node_check.h"

/* `pairs` tells of the links between nodes, and may be NULL. */
void check_table_print(const struct job *job, const struct node_check *checks, const char *pairs,
                       enum stream stream);

double check_table_median_round_trip(const struct node_check *checks, uint32_t count);
/* Does the table say "slow link" of it? */
bool check_table_is_slow(const struct node_check *check, double usual_round_trip);
