/* The types in a finding: its kind, its stage, and the keys of its details. Code decides what a
 * finding means by these, never by its words. Their names are promised to users in the JSON report.
 *
 * To add one: give it a row in finding_kind.c, and a kind also one in docs/failures.md. They travel
 * as numbers, so raise PROTOCOL_VERSION too. */
#pragma once

#include <stdbool.h>

enum finding_kind {
    /* Libraries */
    FINDING_LIBRARY_NOT_FOUND,
    FINDING_LIBRARY_DAMAGED,
    FINDING_LIBRARY_NOEXEC,
    FINDING_LIBRARY_UNUSABLE,
    FINDING_LIBRARY_TOO_OLD,
    FINDING_LIBRARY_NOT_LOADED,
    FINDING_SYMBOL_NOT_FOUND,
    FINDING_SYMBOL_UNVERSIONED,
    /* The program */
    FINDING_PROGRAM_NOT_FOUND,
    FINDING_PROGRAM_INTERPRETER_NOT_FOUND,
    FINDING_PROGRAM_NOT_EXECUTABLE,
    FINDING_PROGRAM_NOEXEC,
    FINDING_PROGRAM_BAD_FORMAT,
    FINDING_PROGRAM_WRONG_ARCHITECTURE,
    FINDING_PROGRAM_NEEDS_NEWER_CPU,
    FINDING_PROGRAM_BUSY,
    /* Running ranks */
    FINDING_EXIT,
    FINDING_SIGNAL,
    FINDING_OUT_OF_MEMORY,
    FINDING_ABORT,
    FINDING_NO_FINALIZE,
    FINDING_EXIT_BEFORE_INIT,
    FINDING_PMI_PROTOCOL,
    FINDING_FENCE_TOO_LARGE,
    FINDING_MIXED_PROTOCOLS,
    FINDING_TIME_LIMIT,
    FINDING_OUTPUT_TIMEOUT,
    FINDING_INTERRUPTED,
    FINDING_OUTPUT_LOST,
    FINDING_OUTPUT_CLOSED,
    FINDING_REPORT_LOST,
    /* Reaching nodes */
    FINDING_USAGE,
    FINDING_SSH_UNKNOWN_HOST,
    FINDING_SSH_REFUSED,
    FINDING_SSH_HOST_KEY,
    FINDING_SSH_PERMISSION,
    FINDING_SSH_UNREACHABLE,
    FINDING_SSH_FAILED,
    FINDING_START_TIMEOUT,
    FINDING_NOT_INSTALLED,
    FINDING_VERSION_MISMATCH,
    FINDING_CANNOT_CALL_BACK,
    FINDING_STARTER_FAILED,
    FINDING_AGENT_UNUSABLE,
    FINDING_TM_UNUSABLE,
    FINDING_TM_REFUSED,
    FINDING_TM_LOST,
    FINDING_SHIP_FAILED,
    /* On a node */
    FINDING_WORKING_DIRECTORY,
    FINDING_FILE_SYSTEM_HUNG,
    FINDING_ENVIRONMENT_TOO_LARGE,
    FINDING_TOO_FEW_DESCRIPTORS,
    FINDING_CANNOT_START,
    FINDING_CANNOT_BIND,
    FINDING_DAEMON_KILLED,
    FINDING_DAEMON_FAILED,
    FINDING_PMIX_FAILED,
    FINDING_LINK_LOST,
    FINDING_NODE_SILENT,
    FINDING_ADDRESS_LOST,
    /* RDMA */
    FINDING_NO_RDMA,
    FINDING_RDMA_NO_ANSWER,
    FINDING_RDMA_FAILED,
    FINDING_VERBS_CRASH,
    FINDING_VERBS_STEERED,
    FINDING_VERBS_BROKEN,
    FINDING_VERBS_SLOW,
    /* Between nodes */
    FINDING_NETWORK_DROPPED,
    FINDING_NETWORK_REJECTED,
    FINDING_NETWORK_NO_ROUTE,
    FINDING_NETWORK_DEAD_END,
    FINDING_NETWORK_WRONG_PEER,
    FINDING_NETWORK_SHARED_ADDRESS,
    FINDING_NETWORK_MTU,
    FINDING_NETWORK_RDMA,
    FINDING_NETWORK_STALLED,
    FINDING_NO_SUCH_INTERFACE,
    /* --check */
    FINDING_CHECK_INCOMPLETE,
    FINDING_DIRECTORY_UNUSABLE,
    FINDING_DRIFT,
    FINDING_SLOW_NODE,
    FINDING_SMALL_SHARED_MEMORY,
    FINDING_SAME_MACHINE,
    /* Warnings */
    FINDING_LOADER_VARIABLES_DROPPED,
    FINDING_PRELOAD_IGNORED,
    FINDING_TMPDIR_UNUSABLE,
    FINDING_PROCESS_STUCK,
    FINDING_SINGLETONS,
    FINDING_VARIABLE_NOT_SET,
    FINDING_OVERSUBSCRIBED,
    FINDING_OVERLOADED,
    FINDING_NOTHING_EXCLUDED,
    FINDING_TOO_FEW_NODES,
    FINDING_TOO_FEW_GPUS,
    FINDING_UNUSED_HOST_SETTING,
    FINDING_UNUSED_SETTING,
    FINDING_SPAWN_REFUSED,
    FINDING_SPAWN_KEY_IGNORED,
    FINDING_INPUT_LOST,
    FINDING_LARGE_ENVIRONMENT,
    FINDING_NO_STACKS,
    FINDING_PYTHON_EXCEPTION,
    FINDING_RANK_CLAIMED_TWICE,
    FINDING_MIXED_MPI,
    FINDING_COPY_REFUSED,
    /* A line of the answer to SIGQUIT */
    FINDING_STATUS,
    FINDING_KIND_COUNT,
};

enum kind_property {
    KIND_LOAD_FAILURE = 1 << 0,  /* a program, library or symbol would not load */
    KIND_LIBRARY_FAULT = 1 << 1, /* it proves that a library is missing, wrong or crashes */
    KIND_BEFORE_START = 1 << 2,  /* the program cannot have been running */
    /* Only the evidence tells the cause, so findings with unlike evidence are kept apart. */
    KIND_GROUP_BY_EVIDENCE = 1 << 3,
};

/* What was being done. */
enum stage {
    STAGE_USAGE,
    STAGE_PLAN,
    STAGE_LOCAL,
    STAGE_SSH,
    STAGE_SLURM,
    STAGE_TM,
    STAGE_SGE,
    STAGE_LSF,
    STAGE_RDMA,
    STAGE_TCP,
    STAGE_LINK,
    STAGE_DAEMON,
    STAGE_SHIP,
    STAGE_CHECK,
    STAGE_PROGRAM,
    STAGE_PLUGIN,
    STAGE_RUN,
    STAGE_REPORT,
    STAGE_COUNT,
};

/* What a further line of a finding tells. */
enum detail_key {
    DETAIL_ALSO_LACKS,
    DETAIL_BECAUSE,
    DETAIL_BINDS_TO,
    DETAIL_BUT,
    DETAIL_CAUSE,
    DETAIL_CPU_THERE,
    DETAIL_DEFINED_IN,
    DETAIL_DIFFERS,
    DETAIL_ELSEWHERE,
    DETAIL_ENVIRONMENT,
    DETAIL_FOUND_AT,
    DETAIL_INSTEAD,
    DETAIL_IT_IS_IN,
    DETAIL_ITS_VIEW,
    DETAIL_LIBRARIES,
    DETAIL_LIKEWISE,
    DETAIL_LOADED,
    DETAIL_LOOKED_FOR,
    DETAIL_LOOKED_IN,
    DETAIL_MEANING,
    DETAIL_NEAR_MISS,
    DETAIL_NEEDED_BY,
    DETAIL_NEEDS,
    DETAIL_NOT_IN,
    DETAIL_NOT_STEERED,
    DETAIL_NOTE,
    DETAIL_SEE,
    DETAIL_SENT_BY,
    DETAIL_SIZE,
    DETAIL_SO,
    DETAIL_STACK_LIMIT,
    DETAIL_STARTED_BY,
    DETAIL_THEN,
    DETAIL_THERE,
    DETAIL_TRY,
    DETAIL_UNVERSIONED,
    DETAIL_WITH_IT,
    DETAIL_NODE_CAUSE,    /* a setting of its own node, so the failure is no effect of another */
    DETAIL_WHERE,         /* the frames of a failed rank's stack */
    DETAIL_WHERE_UNKNOWN, /* these two give way to the frames of a rank that failed alike */
    DETAIL_TRY_STACKS,
    DETAIL_ON_LAUNCH_HOST,   /* the report adds the host's name to its label */
    DETAIL_ABSENT_DIRECTORY, /* not shown: a directory of the search path that the node lacks */
    DETAIL_IS_USUAL,         /* not shown: healthy clusters have this too, so it is no news */
    DETAIL_KEY_COUNT,
};

const char *finding_kind_name(enum finding_kind kind);
bool finding_kind_has(enum finding_kind kind, enum kind_property property);
const char *finding_stage_name(enum stage stage);
/* NULL for a detail that is not shown. */
const char *finding_detail_label(enum detail_key key);
