/* From a backtrace that a dead process printed to its stack, by the files alone. */
#pragma once

#include "diagnose/diagnose_request.h"
#include "protocol/stack.h"

/* `began` is the calendar time at which the process was started. A file that has changed since then
 * is not the one that it ran. */
struct stack resolve_backtrace(struct diagnose_request *request, double began);
