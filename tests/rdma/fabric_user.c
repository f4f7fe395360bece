/* Asks libfabric for its providers, as an MPI library does first. It needs no libfabric headers. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

enum { API_VERSION = 1 << 16 | 9 };

typedef int get_info(uint32_t version, const char *node, const char *service, uint64_t flags,
                     const void *hints, void **info);

int main(void)
{
    static void *providers;
    void *library = dlopen("libfabric.so.1", RTLD_NOW);
    get_info *ask = library ? (get_info *)dlsym(library, "fi_getinfo") : NULL;
    if (!ask || ask(API_VERSION, NULL, NULL, 0, NULL, &providers) != 0)
        return 1;
    puts("libfabric has a provider");
    return 0;
}
