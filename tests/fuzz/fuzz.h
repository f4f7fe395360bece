/* What the libFuzzer targets share. Each gives any bytes to a parser. The sanitizers judge its use
 * of memory, and `assert` what it promises its callers. */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *bytes, size_t length);
