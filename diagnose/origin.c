/* Reads what Open MPI, MPICH and its relatives, and UCX print when a rank ends. */
#include "diagnose/origin.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "diagnose/evidence.h"

/* MPICH's error codes have the class in their low bits, and other fields far above. */
enum { SMALLEST_MPICH_ERROR_CODE = 1 << 16, MPICH_CLASS_MASK = 0x7f, LAST_ARGUMENT_CLASS = 14 };

/* The last place in `text` where one of the two markers begins, or NULL. */
static const char *find_last(const char *text, const char *one, const char *other)
{
    for (const char *at = text + strlen(text); at-- > text;)
        if (text_starts(at, one) || text_starts(at, other))
            return at;
    return NULL;
}

/* A wrong argument is the program's mistake, even though the library ends the rank. */
static enum origin read_fatal_error(const char *error)
{
    static const char *const mistakes[] = {": Invalid ", ": invalid ", "essage truncated"};
    /* Open MPI names the error on a later line. MPICH's later lines only tell where it was. */
    char *text = text_copy_part(error, *error == '*' ? strlen(error) : strcspn(error, "\n"));
    bool is_mistake = false;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        is_mistake |= strstr(text, mistakes[i]) != NULL;
    free(text);
    return is_mistake ? ORIGIN_PROGRAM : ORIGIN_LIBRARY;
}

static enum origin read_text(const char *text)
{
    const char *call = find_last(text, "MPI_ABORT was invoked", "called MPI_Abort");
    const char *error = find_last(text, "*** An error occurred", "Fatal error in ");
    if (error && (!call || error > call))
        return read_fatal_error(error);
    return call ? ORIGIN_PROGRAM : ORIGIN_UNKNOWN;
}

enum origin origin_of_abort(const char *stderr_tail, const char *text, int code)
{
    enum origin origin = read_text(text);
    if (origin == ORIGIN_UNKNOWN)
        origin = read_text(stderr_tail);
    if (origin != ORIGIN_UNKNOWN)
        return origin;
    /* Open MPI aborts with no more than this line when it has no way to send a message. */
    const char *sender = text_after(stderr_tail, "pml_ob1_");
    if (sender && strstr(sender, " FATAL\n"))
        return ORIGIN_LIBRARY;
    if (code >= SMALLEST_MPICH_ERROR_CODE)
        return (code & MPICH_CLASS_MASK) <= LAST_ARGUMENT_CLASS ? ORIGIN_PROGRAM : ORIGIN_LIBRARY;
    /* For the program's own call, libraries give no text, a placeholder, or the call's name. */
    const bool gives_reason = *text && !text_matches(text, "N/A abort");
    return gives_reason ? ORIGIN_LIBRARY : ORIGIN_UNKNOWN;
}

enum origin origin_of_exit(const char *stderr_tail, int wait_status)
{
    if (!evidence_is_crash(spawn_exit_status(wait_status)))
        return read_text(stderr_tail);
    const char *backtrace = find_last(stderr_tail, "*** Process received signal", "==== backtrace");
    if (!backtrace)
        return ORIGIN_UNKNOWN;
    /* UCX's own thread has no frame of MPI's. Its libucs is in every backtrace that it prints. */
    const bool is_in_library = strstr(backtrace, "/libmpi") || strstr(backtrace, "/libucp") ||
                               strstr(backtrace, "/libuct");
    return is_in_library ? ORIGIN_LIBRARY : ORIGIN_PROGRAM;
}
