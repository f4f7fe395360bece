/* INQUIRY_LOAD, INQUIRY_LOAD_WITH_PLUGINS and INQUIRY_LIBRARIES, which no failure has prompted. */
#ifndef DIAGNOSE_PREFLIGHT_H
#define DIAGNOSE_PREFLIGHT_H

#include "diagnose/inquiry.h"

void preflight_perform(struct inquiry *inquiry, struct verdict *verdict);

#endif
