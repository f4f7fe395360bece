/* Who is to blame. One failure may be told by several sources, and one cause may bring down several
 * ranks. The rules for both are here. What counts as a failure at all is decided
 * in launcher/state/. */
#pragma once

#include "launcher/report/report.h"

/* Offers another account of the entry's failure, and keeps the better. Takes over the findings. */
void blame_revise(struct report_entry *entry, struct finding *findings, enum account account);
/* Fixes the status of a failure, whatever account follows. With 0 it becomes a warning. Borrows the
 * `consequence`, which may be NULL. */
void blame_close(struct report_entry *entry, int status, const char *consequence);

struct blame {
    const struct report_entry *cause; /* it gives the job its status; NULL if nothing failed */
    double first_at;                  /* when the first failure became known */
    bool is_common; /* another rank of the cause's node has ended just as it did */
};

struct blame blame_find_cause(const struct report *report);
/* Did the entry's failure only follow from the cause? */
bool blame_is_aftermath(const struct report_entry *entry, const struct blame *blame);
/* The status of the cause, or 0. */
int blame_status(const struct report *report);

/* Did the rank fail inside the MPI library, whoever made the mistake? */
bool blame_lies_inside_mpi(const struct report_entry *entry);
/* Has an MPI library given up or crashed, with no other rank's end to explain it? */
bool blame_suspects_network(const struct report *report);
/* A batch system signals a job's processes in no order. If something on a node has had SIGTERM and
 * we have not, this is the time until which ours may still come. Otherwise it is 0. */
double blame_awaits_signal_until(const struct report *report);
