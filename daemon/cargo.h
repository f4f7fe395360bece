/* The receiving end of --ship: files from the launch host, in one private directory, and what
 * their presence changes for a rank. Without --ship, nothing changes. */
#ifndef DAEMON_CARGO_H
#define DAEMON_CARGO_H

#include "daemon/daemon.h"

void cargo_receive(struct daemon *daemon, struct message *message);

/* The app's arguments, with the shipped copy as the program if there is one. */
struct list cargo_argv(const struct local_world *local, const struct app *app);
/* An allocated path, or NULL. */
char *cargo_find_program(const struct local_world *local, const struct app *app,
                         const struct list *environment);
const char *cargo_working_directory(const struct local_world *local, const struct app *app);
void cargo_add_variables(const struct local_world *local, struct list *environment);

#endif
