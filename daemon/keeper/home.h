/* The keeper's conversation with the launcher: orders in, findings out. */
#ifndef DAEMON_KEEPER_HOME_H
#define DAEMON_KEEPER_HOME_H

#include "transport/orders.h"

/* Greets the launcher and reads the orders. On failure it has said why on stderr. */
int home_read_orders(struct orders *orders, bool in_environment);
void home_report(const struct orders *orders, const struct finding *findings);

#endif
