/* --ship: sends each node the program, the user's files, and the libraries that it lacks. */
#ifndef LAUNCHER_SHIP_SHIP_H
#define LAUNCHER_SHIP_SHIP_H

#include "launcher/job.h"

/* Finds the files, before anything starts. */
int ship_prepare(const struct job *job, struct error *error);
/* Supplies every ready node that has not been supplied. They are `preparing` until then. */
void ship_start(struct job *job);

#endif
