/* The messages on a link between the launcher and a daemon, and the body of each.
 *
 * A _pack function returns a body that is ready to send. An _unpack function marks its input as
 * failed if the body is malformed, which breaks the link; its strings point into that input.
 *
 * CONTRIBUTING.md has the steps for adding one. */
#pragma once

#include "common/merge.h"
#include "protocol/diagnosis.h"
#include "protocol/gpus.h"
#include "protocol/stack.h"
#include "protocol/topology.h"
#include "protocol/wireup.h"

/* Raise the number after the slash with any change to a message, the bootstrap, a diagnose request
 * or the enums of common/finding_kind.h. */
#define PROTOCOL_VERSION PACKAGE_VERSION "/15"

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
    MESSAGE_RESIZE,
    MESSAGE_DEATH,
    MESSAGE_RETIRE,
    MESSAGE_FINISH,
    MESSAGE_FETCH,
    MESSAGE_STATUS,
    MESSAGE_PING,
    MESSAGE_FACTS,
    MESSAGE_DIAGNOSE,
    MESSAGE_FILE,
    MESSAGE_STACKS,
    MESSAGE_NETWORK,
    MESSAGE_PEER_LISTEN,
    MESSAGE_PEER_PROBE,
    MESSAGE_RELAY_LISTEN,
    MESSAGE_RELAY_JOIN,
    MESSAGE_PARCEL,
    MESSAGE_CHUNK,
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
    MESSAGE_RANK_WARNING,
    MESSAGE_TRACEBACK,
    MESSAGE_TRACE,
    MESSAGE_SPAN,
    MESSAGE_SUSPICION,
    MESSAGE_RELAY_PROGRESS,
    MESSAGE_DONE,
    /* Daemon to daemon. protocol/peer.h has the bodies of all messages about the network,
     * and protocol/relay.h those about relays. */
    MESSAGE_PEER_PING,
    MESSAGE_TYPE_COUNT,
};

struct message {
    enum message_type type;
    uint32_t question;  /* if not 0, the sender waits for link_answer with this number */
    struct unpack body; /* valid until the handler returns */
    const char *fault;  /* a handler may say why it has failed the body, as in "came out of turn" */
};

#define NO_BODY ((struct buffer){0})

struct rank_id {
    uint32_t world;
    uint32_t rank;
};

enum stream { STREAM_STDOUT, STREAM_STDERR, STREAM_COUNT };

/* Bodies that are a single value. */

/* MESSAGE_SIGNAL, MESSAGE_STOP, MESSAGE_RETIRE, MESSAGE_INPUT_CREDIT, MESSAGE_PING. It must be
 * below `limit`. */
struct buffer message_number_pack(uint32_t number);
uint32_t message_number_unpack(struct unpack *in, size_t limit);
/* MESSAGE_TRACE */
struct buffer message_text_pack(const char *text);
const char *message_text_unpack(struct unpack *in);
/* The answer to MESSAGE_FACTS: key=value items. */
struct buffer message_facts_pack(const struct list *facts);
struct list message_facts_unpack(struct unpack *in);
/* MESSAGE_FINDINGS, and the answer to MESSAGE_FILE */
struct buffer message_findings_pack(const struct finding *findings);
struct finding *message_findings_unpack(struct unpack *in);
/* The start of each body that is about a rank */
struct buffer message_rank_pack(struct rank_id id);
struct rank_id message_rank_unpack(struct unpack *in);
/* MESSAGE_WORLD */
struct buffer message_world_pack(const struct world *world);
struct world message_world_unpack(struct unpack *in);
/* MESSAGE_WIREUP, MESSAGE_FETCH, and their answers */
struct buffer message_wireup_pack(const struct wireup *wireup);
struct wireup message_wireup_unpack(struct unpack *in);

/* MESSAGE_READY. Unpacking allocates everything. */
struct message_ready {
    struct topology topology;
    struct gpus gpus;
    char *special_device;         /* for --quick-start: a fabric or an accelerator; or empty */
    struct finding *fallbacks;    /* one for each better transport that failed */
    struct finding *broken_verbs; /* proof that the verbs libraries crash or do not load */
    struct finding *warnings;
};
struct buffer message_ready_pack(const struct message_ready *ready);
struct message_ready message_ready_unpack(struct unpack *in);

/* MESSAGE_START: how one node is to run its ranks of one world. Unpacking allocates everything. */

/* In a rank's environment: the names of the variables that minirun added for that rank alone. */
#define ADDED_VARIABLES "MINIRUN_ADDED_VARIABLES"

enum start_flag {
    START_OFFER_PMIX = 1 << 0,
    START_OFFER_PMI = 1 << 1,
    START_TERMINAL = 1 << 2,       /* stdout is to be a terminal */
    START_ONE_FILE = 1 << 3,       /* stdout and stderr end up in the same place */
    START_SHARE_TOPOLOGY = 1 << 4, /* allowed to, if it helps */
    START_DEBUG_DLOPEN = 1 << 5,
    START_SHIPPED = 1 << 6,
    START_STACKS_ALWAYS = 1 << 7,
    START_STACKS_NEVER = 1 << 8,
    START_SIGNAL_DEATHS = 1 << 9, /* as Hydra does with -disable-auto-cleanup */
    START_RAISE_DEATHS = 1 << 10, /* as PMIx events */
    START_PTY = 1 << 11,          /* the rank that gets stdin gets a controlling terminal */
};

enum { START_LIMIT_COUNT = 3, START_NO_RANK = INT32_MAX };

/* The resources whose soft limits ranks take from the launcher. */
extern const int start_limit_resources[START_LIMIT_COUNT];

struct start {
    uint32_t flags;
    uint32_t stdin_rank;
    uint32_t output_window; /* the first credit for each stream */
    uint32_t terminal_rows;
    uint32_t terminal_columns;
    uint64_t limits[START_LIMIT_COUNT];
    struct list environment;   /* decided after the bootstrap was sent */
    struct list defaults;      /* the same, for variables that are not set */
    struct list bindings;      /* for each of the node's ranks, a CPU list or ""; or none at all */
    struct list rank_settings; /* the same, with a NAME=VALUE on each line of an item */
    char *mpi_interface;       /* empty if the library is left to choose */
};
struct buffer message_start_pack(const struct start *start);
struct start message_start_unpack(struct unpack *in);
void message_start_clear(struct start *start);

/* MESSAGE_INPUT is raw bytes. This many may be under way to a rank. */
enum { INPUT_WINDOW = 512 * 1024 };

/* MESSAGE_OUTPUT. Only the head is packed: link_send_bulk adds the bytes without a copy. */
struct message_output {
    struct rank_id id;
    enum stream stream;
    enum merge_cut cut;
    struct unpack bytes;
    bool is_of_open_mpi; /* as far as the daemon can tell */
};
struct buffer message_output_pack(const struct message_output *output);
struct message_output message_output_unpack(struct unpack *in);

/* MESSAGE_RESIZE */
struct message_size {
    uint16_t rows;
    uint16_t columns;
};
struct buffer message_size_pack(const struct message_size *size);
struct message_size message_size_unpack(struct unpack *in);

/* MESSAGE_SPAN: a bar of the timeline, sent as it ends. The times are by the node's own clock. */
struct message_span {
    struct rank_id id; /* its rank is START_NO_RANK for the node as a whole */
    const char *name;
    uint64_t began_us;
    uint64_t ended_us;
};
struct buffer message_span_pack(const struct message_span *span);
struct message_span message_span_unpack(struct unpack *in);

/* MESSAGE_OUTPUT_CREDIT */
struct message_credit {
    enum stream stream;
    uint32_t length;
};
struct buffer message_credit_pack(const struct message_credit *credit);
struct message_credit message_credit_unpack(struct unpack *in);

/* Whose code ended a rank, as far as its stderr tells. */
enum origin { ORIGIN_UNKNOWN, ORIGIN_PROGRAM, ORIGIN_LIBRARY, ORIGIN_COUNT };

/* These are bits, as a rank may run one program after another. */
enum pmi_protocol { PROTOCOL_NONE = 0, PROTOCOL_PMI = 1 << 0, PROTOCOL_PMIX = 1 << 1 };

/* MESSAGE_JOINED: a node sends it once for each world and protocol. */
struct message_joined {
    struct rank_id id;
    enum pmi_protocol protocol;
};
struct buffer message_joined_pack(const struct message_joined *joined);
struct message_joined message_joined_unpack(struct unpack *in);

/* MESSAGE_TRACEBACK */
struct message_traceback {
    struct rank_id id;
    bool is_uncaught; /* for certain */
};
struct buffer message_traceback_pack(const struct message_traceback *traceback);
struct message_traceback message_traceback_unpack(struct unpack *in);

/* MESSAGE_RANK_WARNING. Unpacking allocates the findings. */
struct message_warning {
    struct rank_id id;
    struct finding *findings;
};
struct buffer message_warning_pack(const struct message_warning *warning);
struct message_warning message_warning_unpack(struct unpack *in);

/* MESSAGE_ABORTED */
struct message_aborted {
    struct rank_id id;
    int code;
    const char *text;
    enum origin origin;
};
struct buffer message_aborted_pack(const struct message_aborted *aborted);
struct message_aborted message_aborted_unpack(struct unpack *in);

/* How a rank's process ended, besides its wait status. */
enum rank_ending {
    ENDING_NEVER_JOINED = 1 << 0,
    ENDING_FINALIZED = 1 << 1,
    ENDING_STOPPED = 1 << 2, /* by minirun */
    ENDING_FAILED = 1 << 3,  /* a MESSAGE_DIAGNOSIS will follow */
    ENDING_LINKS_MPI = 1 << 4,
    ENDING_NEVER_STARTED = 1 << 5,
};

/* MESSAGE_EXITED */
struct message_exited {
    struct rank_id id;
    int wait_status;
    uint32_t ending; /* of enum rank_ending */
    enum origin origin;
    uint64_t cpu_microseconds; /* both are 0 unless BOOTSTRAP_REPORT_USAGE asks */
    uint64_t peak_memory_bytes;
};
struct buffer message_exited_pack(const struct message_exited *exited);
struct message_exited message_exited_unpack(struct unpack *in);

/* One rank in the answer to WIREUP_PROCESSES, and the body of MESSAGE_DEATH. */
struct message_process {
    struct rank_id id;
    pid_t pid; /* 0 if it is not known */
    bool has_ended;
    int status; /* as a shell gives it */
};
void message_process_pack(struct buffer *out, const struct message_process *process);
struct message_process message_process_unpack(struct unpack *in);

/* MESSAGE_DIAGNOSIS. Unpacking allocates the diagnosis and the stack. */
struct message_diagnosis {
    struct rank_id id;
    struct diagnosis diagnosis;
    struct stack stack;  /* where it failed, if that is known */
    bool is_fatal_error; /* that the MPI library has found */
};
struct buffer message_diagnosis_pack(const struct message_diagnosis *message);
struct message_diagnosis message_diagnosis_unpack(struct unpack *in);

/* The answer to MESSAGE_STATUS is one of these for each rank that runs, one after another. */
struct message_status {
    struct rank_id id;
    const char *doing;
};
void message_status_pack(struct buffer *answer, const struct message_status *status);
struct message_status message_status_unpack(struct unpack *in);

/* MESSAGE_STACKS is one of these numbers. */
enum stack_request {
    STACKS_OF_ALL,
    STACKS_AFTER_TRACEBACK, /* of the ranks whose last output is a Python traceback */
    STACKS_WITHOUT_FRAMES,  /* of all, but nothing is traced */
    STACK_REQUEST_COUNT,
};

/* Its answer is one of these for each rank, one after another. Unpacking allocates the stack. */
struct message_stack {
    struct rank_id id;
    enum pmi_protocol sole_protocol; /* the only one that it has spoken, if it may wait in it now */
    const char *exception;           /* as that traceback tells it; or empty */
    struct stack stack;
};
void message_stack_pack(struct buffer *answer, const struct message_stack *entry);
struct message_stack message_stack_unpack(struct unpack *in);

/* MESSAGE_PING: a number, and padding that the node ignores. */
struct buffer message_ping_pack(uint32_t answer_padding, uint32_t padding);
/* The answer to MESSAGE_PING: the node's calendar time, and as many bytes as the ping asks for. */
enum { LARGEST_PING = 1024 * 1024 };
struct buffer message_pong_pack(double seconds, uint32_t padding);
double message_pong_unpack(struct unpack *in);

/* MESSAGE_DIAGNOSE, whose answer is a packed diagnosis. Unpacking allocates everything. */
struct message_diagnose {
    enum diagnose_purpose purpose;
    uint32_t start_flags;
    struct list objects;
    struct world world; /* of one app, whose program may be the empty string */
};
struct buffer message_diagnose_pack(const struct message_diagnose *request);
struct message_diagnose message_diagnose_unpack(struct unpack *in);

/* MESSAGE_FILE: the next piece of a shipped file. */
struct message_file {
    const char *name;
    bool executable;
    struct unpack digest; /* empty until the last piece */
    struct unpack piece;
};
struct buffer message_file_pack(const struct message_file *file);
struct message_file message_file_unpack(struct unpack *in);
