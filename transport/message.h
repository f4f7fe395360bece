/* The messages on a link between the launcher and a daemon. docs/protocol.md gives their fields. */
#ifndef TRANSPORT_MESSAGE_H
#define TRANSPORT_MESSAGE_H

#include "common/pack.h"

/* Raise the number after the slash with any change to a message, the orders or an inquiry. */
#define PROTOCOL_VERSION PACKAGE_VERSION "/2"

enum message_type {
    /* The link's own */
    MESSAGE_HEARTBEAT,
    MESSAGE_ANSWER,
    /* Launcher to daemon */
    MESSAGE_WORLD,
    MESSAGE_START,
    MESSAGE_INPUT,
    MESSAGE_OUTPUT_CREDIT,
    MESSAGE_SIGNAL,
    MESSAGE_STOP,
    MESSAGE_FINISH,
    MESSAGE_FETCH,
    MESSAGE_STATUS,
    MESSAGE_PING,
    MESSAGE_SURVEY,
    MESSAGE_INQUIRE,
    MESSAGE_FILE,
    /* Daemon to launcher */
    MESSAGE_READY,
    MESSAGE_OUTPUT,
    MESSAGE_INPUT_CREDIT,
    MESSAGE_JOINED,
    MESSAGE_WIREUP,
    MESSAGE_ABORTED,
    MESSAGE_EXITED,
    MESSAGE_DIAGNOSIS,
    MESSAGE_FINDINGS,
    MESSAGE_TRACE,
    MESSAGE_DONE,
    MESSAGE_TYPE_COUNT,
};

struct message {
    enum message_type type;
    uint32_t question;  /* if not 0, the sender waits for link_answer with this number */
    struct unpack body; /* valid until the handler returns */
};

enum stream { STREAM_STDOUT, STREAM_STDERR, STREAM_COUNT };

/* How a rank's process ended, besides its wait status. */
enum rank_ending {
    ENDING_NEVER_JOINED = 1 << 0,
    ENDING_FINALIZED = 1 << 1,
    ENDING_STOPPED = 1 << 2, /* by minirun */
    ENDING_FAILED = 1 << 3,  /* a MESSAGE_DIAGNOSIS will follow */
    ENDING_LINKS_MPI = 1 << 4,
    ENDING_NEVER_STARTED = 1 << 5,
};

/* Bytes of stdin that may be under way to a rank. */
enum { INPUT_WINDOW = 512 * 1024 };

#endif
