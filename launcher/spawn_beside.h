/* A spawn whose ranks are to run beside others: PMIx calls that colocation. */
#pragma once

#include "launcher/state/job.h"

/* If the app has HINT_BESIDE, gives it its count and HINT_RANK_HOSTS. */
int spawn_beside_resolve(const struct job *job, struct app *app, struct error *error);
