/* The inquiries that no failure has prompted. */
#ifndef DIAGNOSE_SURVEY_H
#define DIAGNOSE_SURVEY_H

#include "diagnose/inquiry.h"

/* INQUIRY_LOAD, INQUIRY_LOAD_WITH_PLUGINS and INQUIRY_LIBRARIES */
void survey_loading(struct inquiry *inquiry, struct verdict *verdict);
/* INQUIRY_DLOPEN_LOGS */
void survey_dlopen_logs(struct inquiry *inquiry, struct verdict *verdict);

#endif
