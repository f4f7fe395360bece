/* A reference that carries no symbol version binds to a library's oldest one, whatever headers the
 * code was compiled with. It loads without a word, and crashes if the layouts have changed. */
#ifndef DIAGNOSE_UNVERSIONED_H
#define DIAGNOSE_UNVERSIONED_H

#include "diagnose/inquiry.h"

/* Adds a finding, with this status, for each of the verdict's objects that has such references to
 * another. */
void unversioned_examine(const struct inquiry *inquiry, struct verdict *verdict, int status);

#endif
