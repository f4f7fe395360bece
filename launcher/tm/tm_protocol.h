/* What the launcher and minirun-tm say to each other, in counted blocks.
 *
 *     minirun-tm [LIBRARY] <requests >news
 *
 * The first news is TM_READY or TM_UNUSABLE. minirun-tm then starts a task for each request. It
 * turns to PBS's answers only when its input has ended, because TM cannot wait for both, and exits
 * once every task is accounted for. Nodes that are needed later take another run. */
#ifndef LAUNCHER_TM_TM_PROTOCOL_H
#define LAUNCHER_TM_TM_PROTOCOL_H

/* A request:  u32 node, u32 line of the node file (from 0), list argv, list envp.
 * News:       u32 kind, u32 node, u32 number, text.
 * The node is the launcher's own number, and is only handed back. */
enum { TM_REQUEST_LIMIT = 64 * 1024 * 1024 };

enum tm_news {
    TM_READY,     /* requests are welcome */
    TM_UNUSABLE,  /* text: why, with each path tried and the loader's words. No more follows */
    TM_REFUSED,   /* text: why PBS did not start the node's task */
    TM_UNWATCHED, /* PBS took the task, but will not say when it ends */
    TM_ENDED,     /* number: its status, as below */
    TM_LOST,      /* text: why PBS tells no more. The tasks may well run on. No more follows */
    TM_NEWS_COUNT
};

/* A task's status is its exit status, or one of these. */
enum { TM_STATUS_EXEC_FAILED = 254, TM_STATUS_SIGNAL_BASE = 256 };

#endif
