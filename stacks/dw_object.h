/* A program or library, and the functions and lines at its addresses. It needs only the file, not
 * a process. Objects last as long as minirun-stacks, so that all ranks share the work. */
#pragma once

#include "protocol/stack.h"

#include <elfutils/libdwfl.h>

struct object;

/* Takes over `fd`, which may be -1. `path` leads to separate debug files; `name` is shown. `base`
 * is where it was loaded, which matters only for a copy that was made from memory. */
struct object *object_create(int fd, const char *path, const char *name, uint64_t base)
    __attribute__((returns_nonnull));
const char *object_name(const struct object *object);

/* Makes the object a module of a process's session. */
void object_attach(struct object *object, Dwfl_Module *module);
/* For that session, which finds no debug files: unwinding needs none. */
extern const Dwfl_Callbacks object_unwinding_callbacks;

/* Each `distance` is counted from where the object's first byte is loaded. */

/* Where an exported symbol begins. */
bool object_find_symbol(struct object *object, const char *name, uint64_t *distance);
/* Where a program begins to run. */
uint64_t object_entry(struct object *object);
/* The distance at which it ends. */
uint64_t object_size(struct object *object);
/* The address of its first byte if it cannot be moved, and otherwise 0. */
uint64_t object_preferred_start(struct object *object);
/* The symbol that covers that place, or NULL. */
const char *object_symbol(struct object *object, uint64_t distance);
/* Adds the frame for that place. With lines, functions that were inlined there get frames too. */
void object_add_frames(struct object *object, uint64_t distance, bool with_lines,
                       struct stack *stack);
