/* DIAGNOSE_FAILURE: was it loading that ended this process? */
#pragma once

#include "diagnose/diagnose_request.h"

void failure_diagnose(struct diagnose_request *request, struct diagnosis *diagnosis);
