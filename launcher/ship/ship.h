/* --ship: sends each node the program, the user's files, and the libraries that it lacks. */
#pragma once

#include "launcher/state/job.h"

struct ship;

/* Starts to find the files. Nothing else may start until that is over. */
struct ship *ship_create(struct job *job);
bool ship_is_listing(const struct ship *ship);
/* Then: can they be shipped? */
int ship_check(const struct ship *ship, struct error *error);
/* Supplies every ready node that has not been supplied. They are `preparing` until then. */
void ship_start(struct ship *ship);
/* Call whenever anything has happened. */
void ship_advance(struct ship *ship);
