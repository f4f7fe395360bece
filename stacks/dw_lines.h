/* Source lines and inlined functions, from DWARF. */
#pragma once

#include "protocol/stack.h"

#include <elfutils/libdwfl.h>

/* Adds a frame for each function at the address, innermost first, or none without debug data.
 * `plain` is what the symbol table tells of the address. */
void lines_add_frames(Dwfl_Module *module, Dwarf_Addr address, const struct frame *plain,
                      struct stack *stack);
