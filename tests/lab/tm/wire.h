/* What the stand-in TM library and the stand-in MOM (PBS's node daemon) say to each other. */
#pragma once

#include <stdint.h>

/* The argument is $PBS_JOBID. */
#define WIRE_SOCKET "/run/cluster/pbs/%s/socket"

/* A question is a counted block: u32 kind, u32 event, then what is noted here. */
enum question {
    QUESTION_INIT,  /* text cookie, u32 host, u32 task; the answer's value counts the nodes */
    QUESTION_SPAWN, /* u32 node id, list argv, list envp; the value is the task */
    QUESTION_OBIT,  /* u32 task; the value is its status */
    QUESTION_KILL,  /* u32 task, u32 signal */
    QUESTION_COUNT
};

struct answer {
    int32_t event;
    int32_t error;
    uint32_t value;
    uint32_t torque;
};

enum {
    PBSE_SYSTEM = 15010,
    TM_ESYSTEM = 17000,
    TM_ENOEVENT = 17001,
    TM_ENOTCONNECTED = 17002,
    TM_ENOTIMPLEMENTED = 17004,
    TM_EBADENVIRONMENT = 17005,
    TM_ENOTFOUND = 17006,
    TM_BADINIT = 17007,
};
