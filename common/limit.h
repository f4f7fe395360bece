/* Errors that come from one of this process's limits. */
#pragma once

/* Like strerror, but adds the limit's name and size where one is the cause. The result is valid
 * until this thread's next call. */
const char *limit_strerror(int code);
