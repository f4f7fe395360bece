/* Carries libpmix's values in wire-up requests. */
#include "pmi/packing.h"

#include <stdlib.h>

void packing_add(struct buffer *out, const void *item, pmix_data_type_t type)
{
    pmix_data_buffer_t packed = {0};
    pmix.Data_pack(NULL, &packed, (void *)item, 1, type);
    pack_bytes(out, packed.base_ptr, packed.bytes_used);
    free(packed.base_ptr);
}

void packing_take(struct unpack *in, void *item, pmix_data_type_t type)
{
    const struct unpack block = unpack_bytes(in);
    char *bytes = (char *)block.at;
    pmix_data_buffer_t packed = {.base_ptr = bytes,
                                 .unpack_ptr = bytes,
                                 .pack_ptr = bytes + block.left,
                                 .bytes_allocated = block.left,
                                 .bytes_used = block.left};
    in->failed =
        in->failed || pmix.Data_unpack(NULL, &packed, item, &(int32_t){1}, type) != PMIX_SUCCESS;
}
