/* Time, in seconds. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

/* Counts from an arbitrary start and never jumps. */
double clock_now(void);
/* Counts from 1970. */
double clock_calendar(void);

#endif
