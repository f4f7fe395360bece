/* Values of any PMIx type cross nodes as libpmix packs them, each in a counted block. */
#pragma once

#include "common/pack.h"
#include "pmi/libpmix.h"

void packing_add(struct buffer *out, const void *item, pmix_data_type_t type);
/* Marks the input as failed if the next block is no such item. */
void packing_take(struct unpack *in, void *item, pmix_data_type_t type);
