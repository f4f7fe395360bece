/* INQUIRY_FAILURE: was it loading that ended this process? */
#ifndef DIAGNOSE_AUTOPSY_H
#define DIAGNOSE_AUTOPSY_H

#include "diagnose/inquiry.h"

void autopsy_perform(struct inquiry *inquiry, struct verdict *verdict);

#endif
