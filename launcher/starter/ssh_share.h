/* Which logins may share a master connection, for --reuse-ssh. */
#pragma once

#include "common/finding.h"

/* `socket` is the allocated path of the master's socket, or NULL if the login must not share. */
typedef void ssh_share_named(void *context, char *socket);

/* Makes the directory for the sockets. Returns NULL, or why it cannot be used. */
struct finding *ssh_share_secure_directory(void);
/* `login` is ssh's arguments, ending with the host. All logins of a process must differ only in
 * host and user. The arguments are borrowed until the one callback, which may come at once. */
void ssh_share_name_socket(const char *program, const struct list *login,
                           const struct list *environment, ssh_share_named *named, void *context);
