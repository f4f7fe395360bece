/* The messages between the launcher and minirun-tm. Each is a block with its length in front.
 *
 *     minirun-tm [LIBRARY] <requests >news
 *
 * minirun-tm first sends TM_READY or TM_UNUSABLE, and then starts a task for each request. It reads
 * PBS's answers only after its input has ended, because TM cannot wait for both. It exits when it
 * has reported on every task. Nodes that are needed later take another run. */
#pragma once

/* A request:  u32 node, u32 line of the node file (from 0), list argv, list envp.
 * News:       u32 kind, u32 node, u32 number, text.
 * The node is the launcher's own number, and is only handed back. */
enum { TM_REQUEST_LIMIT = 64 * 1024 * 1024 };

enum tm_news {
    TM_READY,     /* requests may now be sent */
    TM_UNUSABLE,  /* text: why, with each path tried and its error. Nothing follows */
    TM_REFUSED,   /* text: why PBS did not start the node's task */
    TM_UNWATCHED, /* PBS took the task, but will not say when it ends */
    TM_ENDED,     /* number: its status, as below */
    TM_LOST,      /* text: why PBS stopped answering. Tasks may still run. Nothing follows */
    TM_NEWS_COUNT
};

/* A task's status is its exit status, or one of these. */
enum { TM_STATUS_EXEC_FAILED = 254, TM_STATUS_SIGNAL_BASE = 256 };
