/* Opens plug-ins as interpreters and MPI libraries do, and calls their function `run`.
 *
 *   opener [MANNER | FILE]...
 *
 * A manner applies to the files after it. --local, the default, and --global use dlopen. --ltdl
 * uses libltdl, whose only complaint is "file not found". --quiet does without what will not open.
 * --backtrace prints one if the process crashes. */
#include <dlfcn.h>
#include <execinfo.h>
#include <ltdl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 32 };

static void print_backtrace(int signal_number)
{
    void *frames[MOST_FRAMES];
    backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), STDERR_FILENO);
    raise(signal_number);
}

static int open_with_ltdl(const char *name)
{
    lt_dlinit();
    if (lt_dlopenext(name))
        return 0;
    fprintf(stderr, "unable to open %s: %s\n", name, lt_dlerror());
    return 1;
}

static int open_and_run(const char *name, const char *manner)
{
    void *plugin = dlopen(name, RTLD_NOW | (strcmp(manner, "--global") ? RTLD_LOCAL : RTLD_GLOBAL));
    if (!plugin && strcmp(manner, "--quiet") != 0) {
        fprintf(stderr, "opener: %s\n", dlerror());
        return 1;
    }
    int (*run)(void) = plugin ? (int (*)(void))dlsym(plugin, "run") : NULL;
    if (run)
        run();
    return 0;
}

int main(int argc, char **argv)
{
    const struct sigaction on_crash = {.sa_handler = print_backtrace, .sa_flags = SA_RESETHAND};
    const char *manner = "--local";
    int status = 0;
    for (int i = 1; i < argc && status == 0; i++) {
        if (strcmp(argv[i], "--backtrace") == 0)
            sigaction(SIGSEGV, &on_crash, NULL);
        else if (argv[i][0] == '-')
            manner = argv[i];
        else if (strcmp(manner, "--ltdl") == 0)
            status = open_with_ltdl(argv[i]);
        else
            status = open_and_run(argv[i], manner);
    }
    return status;
}
