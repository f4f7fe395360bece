/* An environment as a list of NAME=VALUE strings. Wherever a name is expected, a whole
 * NAME=VALUE entry will do. */
#pragma once

#include "common/list.h"

/* The value, or NULL. */
const char *environment_get(const struct list *environment, const char *name);
void environment_put(struct list *environment, const char *entry);
void environment_set(struct list *environment, const char *name, const char *format, ...)
    PRINTF_LIKE(3);
void environment_unset(struct list *environment, const char *name);
/* Puts every entry of `changes`. */
void environment_overlay(struct list *environment, const struct list *changes);
/* Puts `directory` first on a search path without creating an empty element. */
void environment_prepend(struct list *environment, const char *name, const char *directory);

/* Does the entry's name match one of the patterns, as in text_matches? */
bool environment_matches(const char *entry, const char *patterns);
void environment_remove_matching(struct list *environment, const char *patterns);

size_t environment_name_length(const char *entry);
/* Says how large an environment is and names its largest variables, but shows no value. */
char *environment_describe_size(const struct list *environment);

/* Variables that change what the dynamic loader loads. */
#define LOADER_VARIABLES "LD_*"
