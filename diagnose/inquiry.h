/* "Why did this program not load or run?", asked on the node where it failed.
 *
 * An inquiry runs in a process of its own, `minirun-keeper --inquire`: that program cannot fail
 * to load, and a hung file system or a poisonous library then costs only the answer. It never runs
 * the program in question. Needs only libc. */
#ifndef DIAGNOSE_INQUIRY_H
#define DIAGNOSE_INQUIRY_H

#include "common/capture.h"
#include "diagnose/verdict.h"

#define INQUIRY_OPTION "--inquire"
/* The one kind of finding that accounts for a crash rather than for a failure to load. */
#define INQUIRY_UNVERSIONED "symbol-unversioned"

enum inquiry_purpose {
    /* Explain a process that failed. No findings means that loading was not the problem. */
    INQUIRY_FAILURE,
    /* Would the program and the `objects` load? With no program, only the objects. */
    INQUIRY_LOAD,
    /* The same, and the plug-ins of its MPI library too, whose faults are warnings. */
    INQUIRY_LOAD_WITH_PLUGINS,
    /* Only list the libraries of the program and the `objects`. */
    INQUIRY_LIBRARIES,
    /* Warn of each failed dlopen in `objects`, which are LD_DEBUG=files logs. */
    INQUIRY_DLOPEN_LOGS,
    INQUIRY_PURPOSE_COUNT,
};

/* Borrows everything. Strings may be NULL. */
struct inquiry {
    enum inquiry_purpose purpose;
    const char *stage; /* for the findings: "program", "daemon", "rdma", ... */
    struct list argv;  /* argv[0] is sought as spawn_find_program does */
    struct list environment;
    const char *directory;
    struct list objects; /* for INQUIRY_FAILURE, files whose neighbours are worth a look */
    /* For INQUIRY_FAILURE: */
    int exec_errno; /* 0 if execve succeeded */
    int wait_status;
    const char *stderr_tail;
};

/* Starts the inquiry's process, which has a time limit. Its output is a packed verdict. */
int inquiry_start(struct capture *capture, const struct inquiry *inquiry);
/* Once it has ended. The verdict of an inquiry that failed or ran out of time is empty. */
struct verdict inquiry_finish(struct capture *capture, int wait_status);
/* Starts it and waits. */
struct verdict inquiry_run(const struct inquiry *inquiry);
/* The inquiry's process: reads the question from stdin, answers on stdout, returns its status. */
int inquiry_serve(void);

/* The rest are quick and safe enough for any process. */

/* Adds the sonames that an ELF file needs directly. Adds nothing for any other file. */
void inquiry_needed_libraries(const char *path, struct list *names);
/* A warning for each object that the loader says, in `text`, it cannot preload. Those in `known`
 * are left out, and the rest added to it. */
struct finding *inquiry_ignored_preloads(const char *text, struct list *known);
/* Does this exit status tell of a death that a mismatched library might cause? */
bool inquiry_is_crash(int status);

#endif
