/* Many names or numbers in few characters: n[01-04,7] and 8-11,24. */
#pragma once

#include "common/list.h"

#include <stdint.h>

enum { MOST_HOSTS = 1 << 16, LONGEST_HOST_NAME = 255 };

/* How long the first item of a comma-separated list is. Commas in brackets do not end it. */
size_t host_range_item_length(const char *text);
/* Reads "3" or "3-7". */
bool host_range_read_span(const char *text, uint32_t *first, uint32_t *last);
/* Adds the names that a comma-separated list of names and ranges stands for. */
int host_range_expand(const char *text, struct list *names, struct error *error);
/* Both sort their input, drop repeats and return an allocated string. */
char *host_range_fold(const struct list *names);
char *host_range_fold_numbers(const uint32_t *numbers, size_t count);
