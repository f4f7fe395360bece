/* Reads the names that compilers and MPI libraries give to things. */
#include "stacks/names.h"

#include "common/text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void cut_suffix(char *name, const char *suffix)
{
    if (text_ends(name, suffix))
        name[strlen(name) - strlen(suffix)] = '\0';
}

/* What follows "MPI_" or its like, or NULL. */
static const char *skip_prefix(const char *symbol)
{
    if (strncasecmp(symbol, "mpi_", 4) == 0)
        return symbol + 4;
    if (strncasecmp(symbol, "pmpi_", 5) == 0)
        return symbol + 5;
    /* Open MPI's entry points jump to these, and so leave no frame of their own. */
    if (text_matches(symbol, "ompi_mpi_finalize ompi_mpi_init ompi_mpi_abort"))
        return symbol + strlen("ompi_mpi_");
    /* Its Fortran entry points are other names for these. */
    return text_starts(symbol, "ompi_") && text_ends(symbol, "_f") ? symbol + 5 : NULL;
}

char *names_mpi_call(const char *symbol)
{
    const char *rest = skip_prefix(symbol);
    if (!rest || !isalpha((unsigned char)*rest))
        return NULL;
    char *call = text_format("MPI_%.*s", (int)strcspn(rest, ".@"), rest);
    char *word = call + strlen("MPI_");
    for (char *at = word; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    static const char *const suffixes[] = {"_", "_", "_large", "_f08ts", "_f08", "_f", NULL};
    for (const char *const *suffix = suffixes; *suffix; suffix++)
        cut_suffix(word, *suffix);
    *word = (char)toupper((unsigned char)*word);
    return call;
}

/* A node that runs C++ has its library, but another node need not. NULL if it fails. */
static char *demangle_cxx(const char *symbol)
{
    static char *(*demangle)(const char *symbol, char *space, size_t *size, int *status);
    static bool has_tried;
    if (!has_tried) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        *(void **)&demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
        has_tried = true;
    }
    int status = 0;
    return demangle ? demangle(symbol, NULL, NULL, &status) : NULL;
}

char *names_demangle(const char *symbol)
{
    /* Without a version such as "@GLIBC_2.2", or the optimizer's ".constprop.0". */
    char *name = text_copy_part(symbol, *symbol ? 1 + strcspn(symbol + 1, ".@") : 0);
    char *cxx = text_starts(name, "_Z") ? demangle_cxx(name) : NULL;
    const char *in_module = text_starts(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (cxx)
        text_replace(&name, cxx);
    else if (in_module) /* gfortran's __module_MOD_procedure */
        text_replace(&name, text_format("%.*s::%s", (int)(in_module - name - 2), name + 2,
                                        in_module + strlen("_MOD_")));
    return name;
}
