/* What the tests of planning share: a scratch directory, made-up machines, and plans as text. */
#pragma once

#include "launcher/plan/plan.h"

struct example {
    const char *given;
    const char *expected; /* if it begins with "error: ", the rest need only be part of the error */
};

struct trial {
    struct list environment;
    struct options options;
    struct plan plan;
    struct placement placement;
    struct error error;
};

/* A cmocka group's set-up and tear-down. The tests run in a directory of their own. */
int enter_scratch_directory(void **state);
int leave_scratch_directory(void **state);
void write_file(const char *path, const char *text);

/* Reads a line as a shell would, without the command's name: leading NAME=VALUE are variables. */
int trial_read(struct trial *trial, const char *line);
/* Plans it too. A host's first letter gives its topology, as packages x cores x threads:
 *
 *   t   1 x 2 x 2, a core's CPUs being 0,2 and 1,3       s   2 x 6 x 1
 *   u   CPUs 4-6 of one package and 9 of another         any other, and this host   2 x 4 x 1 */
int trial_plan(struct trial *trial, const char *line);
void trial_clear(struct trial *trial);

/* Each rank's host, with "here" for this one, and its CPUs if bound: "n1:0-1 n2:0-1". Allocated. */
char *describe_ranks(const struct plan *plan, const struct placement *placement);
/* That and " +KIND" for each warning, or "error: " and the error. Allocated. */
char *describe_plan(const char *line);
/* Shows every example for which `describe` gives something else, then fails if there was one. */
void check_examples(const struct example *examples, size_t count, char *(*describe)(const char *));

/* The same numbers on every run. */
uint32_t random_below(uint32_t limit);
