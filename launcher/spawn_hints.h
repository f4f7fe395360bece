/* The info keys of MPI_Comm_spawn. */
#pragma once

#include "common/error.h"
#include "common/finding.h"
#include "protocol/world.h"

/* Gives the app its parent's directory and environment, as its keys change them. */
void spawn_hints_apply(struct app *app, const struct app *parent,
                       const struct list *job_environment);
/* Fails if a key that is marked as required is not honoured. */
int spawn_hints_check_required(const struct app *app, struct error *error);
/* Warns of each key that is defined but not honoured, unless it is in `told`, and adds it there. */
struct finding *spawn_hints_warn(const struct app *app, struct list *told);
