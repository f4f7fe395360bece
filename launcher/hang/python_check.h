/* Warns of a Python rank that an exception has sent into MPI_Finalize, where it waits for ever. */
#pragma once

#include "launcher/hang/stack_rounds.h"

struct python_check;

/* It lives as long as the process. */
struct python_check *python_check_create(struct job *job, struct stack_rounds *rounds);
/* A rank has printed a traceback, and has been silent since. */
void python_check_begin(struct python_check *check, const struct message_traceback *traceback);
