/* The little languages in which users write a policy. Each call changes only what its text says. */
#ifndef LAUNCHER_OPTIONS_POLICY_WORDS_H
#define LAUNCHER_OPTIONS_POLICY_WORDS_H

#include "launcher/plan/policy.h"

int policy_words_map_by(struct policy *policy, const char *text, struct error *error);
int policy_words_rank_by(struct policy *policy, const char *text, struct error *error);
int policy_words_bind_to(struct policy *policy, const char *text, struct error *error);

#endif
