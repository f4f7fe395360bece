/* A reference that carries no symbol version binds to a library's oldest one, whatever headers the
 * code was compiled with. It loads without a word, and crashes if the layouts have changed. */
#ifndef DIAGNOSE_UNVERSIONED_H
#define DIAGNOSE_UNVERSIONED_H

#include "diagnose/inquiry.h"

/* Adds a warning for each object of the verdict that has such references to another. */
void unversioned_examine(const struct inquiry *inquiry, struct verdict *verdict);

#endif
