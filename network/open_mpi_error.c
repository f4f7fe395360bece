/* The error messages of Open MPI's TCP transport, which are the same in versions 4 and 5. */
#include "network/open_mpi_error.h"

#include "common/text.h"
#include "transport/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* "10.0.0.2:1024 failed" */
static bool read_target(const char *text, struct symptom *symptom)
{
    char *address = text_copy_part(text, strcspn(text, WHITE_SPACE));
    const bool is_whole = text_starts(text + strlen(address), " failed");
    char *colon = strrchr(address, ':');
    if (colon)
        *colon = '\0';
    const bool is_valid = is_whole && colon && strlen(address) < sizeof symptom->address &&
                          text_to_number(colon + 1, UINT16_MAX, &symptom->port) &&
                          address_parse(address, 0, &(union address){0}) == 0;
    if (is_valid)
        snprintf(symptom->address, sizeof symptom->address, "%s", address);
    free(address);
    return is_valid;
}

bool open_mpi_error_find(const char *text, struct symptom *symptom)
{
    const char *rest = text_after(text, "Open MPI failed to TCP connect");
    const char *target = rest ? text_after(rest, "connect() to ") : NULL;
    if (target && read_target(target, symptom)) {
        symptom->kind = SYMPTOM_CANNOT_CONNECT;
        return true;
    }
    symptom->kind = SYMPTOM_WRONG_PROCESS;
    return text_after(text, "] received unexpected process identifier") ||
           text_after(text, "another Open MPI process but cannot find a corresponding process");
}
