/* libpmix is opened only when a rank needs it, so the daemon also runs where there is none.
 *
 * Use none of its headers' macros that do work: in some versions they call the library by name. */
#pragma once

#include "common/error.h"

#include <pmix.h>
#include <pmix_server.h>

#define LIBPMIX_FUNCTIONS(EACH)                                                                    \
    EACH(Data_array_destruct)                                                                      \
    EACH(Data_pack)                                                                                \
    EACH(Data_unpack)                                                                              \
    EACH(Error_string)                                                                             \
    EACH(Get_version)                                                                              \
    EACH(Info_list_add)                                                                            \
    EACH(Info_list_convert)                                                                        \
    EACH(Info_list_release)                                                                        \
    EACH(Info_list_start)                                                                          \
    EACH(Info_list_xfer)                                                                           \
    EACH(Notify_event)                                                                             \
    EACH(Value_destruct)                                                                           \
    EACH(server_deregister_nspace)                                                                 \
    EACH(server_dmodex_request)                                                                    \
    EACH(server_generate_locality_string)                                                          \
    EACH(server_init)                                                                              \
    EACH(server_register_client)                                                                   \
    EACH(server_register_nspace)                                                                   \
    EACH(server_setup_fork)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define LIBPMIX_POINTER(name) __typeof__(PMIx_##name) *name;

/* pmix.Info_list_add is PMIx_Info_list_add, and so on. */
extern struct libpmix {
    LIBPMIX_FUNCTIONS(LIBPMIX_POINTER)
} pmix;

/* Fills in `pmix`. Fails if the file does not load, or is too old. */
int libpmix_open(const char *path, struct error *error);
/* Of the one that is open, which may not be the one that we were compiled against. */
int libpmix_major_version(void);
pmix_proc_t libpmix_proc(const char *world_name, pmix_rank_t rank);
