/* Time, in seconds. */
#pragma once

/* Counts from an arbitrary start and never jumps. */
double clock_now(void);
/* Counts from 1970. */
double clock_calendar(void);
