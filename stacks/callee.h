/* Which function of another library does a call instruction lead to? */
#pragma once

#include <stdint.h>

/* `memory_fd` is the process's /proc/PID/mem. Returns the function's address, or 0 for any other
 * kind of call, and on any architecture but x86-64. */
uint64_t callee_find(int memory_fd, uint64_t return_address);
