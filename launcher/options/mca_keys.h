/* The parameters of Open MPI's launcher that no option of minirun stands for. */
#pragma once

/* Why the setting is not applied, and what to use. NULL if there is nothing to warn of: the key is
 * the MPI library's, or minirun behaves that way already. */
const char *mca_keys_advice(const char *key, const char *value);
