/* The frames inside an MPI library change from moment to moment, even in a rank that is stuck. So
 * a stack is cut at its outermost MPI call, and what is left can be compared between ranks. */
#include "stacks/dw_calls.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/mpi_library.h"
#include "stacks/names.h"

#include <stdlib.h>

#define C_LIBRARY "libc.so* libc-* libpthread*"
#define RUNTIMES C_LIBRARY " libstdc++* libgcc_s* libgfortran*"

enum { LONGEST_CYCLE = 8 };

/* A printed backtrace gives an inlined function and its caller one address. */
static bool is_same_site(const struct call_site *one, const struct call_site *other)
{
    return one->address == other->address &&
           (!one->told || !other->told ||
            (one->told->line == other->told->line &&
             text_equal(one->told->function, other->told->function)));
}

static bool ends_in_cycle(const struct calls *calls, size_t length)
{
    for (size_t i = calls->count - length; i < calls->count; i++)
        if (!is_same_site(&calls->sites[i], &calls->sites[i - length]))
            return false;
    return true;
}

void calls_add(struct calls *calls, struct call_site site)
{
    calls->sites = memory_resize(calls->sites, calls->count + 1, sizeof site);
    calls->sites[calls->count++] = site;
    for (size_t length = 1; length <= LONGEST_CYCLE && 2 * length <= calls->count; length++) {
        if (!ends_in_cycle(calls, length))
            continue;
        calls->count -= length;
        for (size_t i = calls->count - length; i < calls->count; i++)
            calls->sites[i].is_recursive = true;
        return;
    }
}

void calls_drop(struct calls *calls, size_t count)
{
    for (size_t i = count; i < calls->count; i++)
        calls->sites[i - count] = calls->sites[i];
    calls->count -= count < calls->count ? count : calls->count;
}

static const char *symbol_at(const struct call_site *site)
{
    const char *symbol = site->object ? object_symbol(site->object, site->distance) : NULL;
    return symbol ? symbol : site->told ? site->told->function : "";
}

static const char *file_name_of(const struct call_site *site)
{
    return text_base_name(site->object ? object_name(site->object)
                          : site->told ? site->told->object
                                       : "");
}

bool calls_site_is_in(const struct call_site *site, const char *patterns)
{
    return text_matches(file_name_of(site), patterns);
}

/* In a stripped program main has no name, but the C library still calls it. */
static void cut_start_up(struct calls *calls)
{
    size_t count = calls->count;
    for (size_t i = count; i > 0; i--) {
        if (text_equal(symbol_at(&calls->sites[i - 1]), "main")) {
            calls->count = i;
            return;
        }
    }
    if (count > 2 && text_starts(symbol_at(&calls->sites[count - 2]), "__libc_start_main"))
        count--;
    while (count > 0 && calls_site_is_in(&calls->sites[count - 1], C_LIBRARY))
        count--;
    if (count > 0)
        calls->count = count;
}

/* The outermost stays if it has a name: it is what the program called, such as abort or strlen. */
static void cut_runtime(struct calls *calls)
{
    size_t inside = 0;
    while (inside + 1 < calls->count && calls_site_is_in(&calls->sites[inside], RUNTIMES) &&
           calls_site_is_in(&calls->sites[inside + 1], RUNTIMES))
        inside++;
    calls_drop(calls, inside);
    inside = inside > 0 && calls->count > 1 && !*symbol_at(calls->sites);
    calls_drop(calls, inside);
}

/* A user's own function may be called mpi_something. A program that has the library linked into
 * it is known by the names that the MPI standard reserves. */
static char *find_call(const struct call_site *site)
{
    const char *symbol = symbol_at(site);
    const bool is_mpi =
        mpi_library_has_name(file_name_of(site)) || text_matches(symbol, "PMPI_* ompi_mpi_*");
    return is_mpi ? names_mpi_call(symbol) : NULL;
}

/* Sets the call's name, and returns how many sites lie inside it. */
static size_t find_mpi_call(struct calls *calls, calls_callee_finder *find_callee, void *context)
{
    size_t inside = calls->count;
    while (inside > 0 && !calls->mpi_call) {
        const struct call_site *site = &calls->sites[inside - 1];
        calls->mpi_call = find_call(site);
        /* An entry point that ends by jumping to another function leaves no frame. */
        if (!calls->mpi_call && --inside > 0 && find_callee) {
            const struct call_site callee = find_callee(context, site);
            calls->mpi_call = find_call(&callee);
        }
    }
    for (size_t i = calls->count; i > 0 && !calls->mpi_call; i--) {
        if (mpi_library_has_name(file_name_of(&calls->sites[i - 1]))) {
            calls->mpi_call = text_copy(STACK_UNKNOWN_CALL);
            inside = i;
        }
    }
    return inside;
}

/* Has the library called the program back, as for a reduction or an error handler? */
static bool is_called_back(const struct calls *calls, size_t inside)
{
    for (size_t i = 0; i < inside && inside < calls->count; i++)
        if (calls->sites[i].object && calls->sites[i].object == calls->sites[inside].object)
            return !text_matches(symbol_at(&calls->sites[inside - 1]), "PMPI_*") ||
                   calls->sites[inside - 1].object != calls->sites[inside].object;
    return false;
}

void calls_trim(struct calls *calls, bool has_crashed, calls_callee_finder *find_callee,
                void *context)
{
    cut_start_up(calls);
    if (has_crashed)
        cut_runtime(calls);
    const size_t inside = find_mpi_call(calls, find_callee, context);
    if (has_crashed && is_called_back(calls, inside))
        text_replace(&calls->mpi_call, NULL);
    else
        calls_drop(calls, inside);
}

struct stack calls_describe(const struct calls *calls, bool with_lines)
{
    struct stack stack = {.call = calls->mpi_call ? text_copy(calls->mpi_call) : NULL};
    for (size_t i = 0; i < calls->count && !stack.is_cut; i++) {
        const struct call_site *site = &calls->sites[i];
        const size_t first = stack.frame_count;
        if (site->object)
            object_add_frames(site->object, site->distance, with_lines, &stack);
        else
            stack_add_frame(&stack,
                            site->told ? site->told : &(struct frame){.offset = site->address});
        for (size_t k = first; k < stack.frame_count; k++)
            stack.frames[k].is_recursive = site->is_recursive;
    }
    stack.is_cut |= calls->is_cut;
    return stack;
}

void calls_clear(struct calls *calls)
{
    free(calls->mpi_call);
    free(calls->sites);
    *calls = (struct calls){0};
}
