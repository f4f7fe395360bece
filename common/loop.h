/* The process's one libevent loop, with callbacks that take only their context.
 *
 * A watch calls back when a descriptor is ready, a signal arrives or time is up. It may be
 * stopped or destroyed from any callback, its own included. Stop and destroy accept NULL. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef void loop_callback(void *context);
struct watch;

/* Readable and signal watches start at once; the other two wait to be started. */
struct watch *loop_on_readable(int fd, loop_callback *callback, void *context);
struct watch *loop_on_signal(int signal_number, loop_callback *callback, void *context);
struct watch *loop_on_writable(int fd, loop_callback *callback, void *context);
struct watch *loop_timer(loop_callback *callback, void *context);

/* Time for which the process was stopped says nothing about what a timer waits for. So once the
 * process watches SIGCONT, each running timer starts over when it is continued. This kind does not.
 */
struct watch *loop_wall_timer(loop_callback *callback, void *context);
/* For deadlines that are no timers: the later of `began` and the end of the last stop. */
double loop_counts_from(double began);
/* Of SIGTSTP and SIGCONT, if both are watched: did SIGTSTP come last? Their callbacks may run in
 * either order. */
bool loop_stop_is_wanted(void);

void loop_start(struct watch *watch);
/* Starts a timer, or moves its deadline. */
void loop_start_after(struct watch *timer, double seconds);
/* Calls back once the running callback has returned, whether or not the event has happened. */
void loop_trigger(struct watch *watch);
bool loop_is_started(const struct watch *watch);
void loop_stop(struct watch *watch);
/* Destroys *watch and sets it to NULL. */
void loop_destroy(struct watch **watch);

/* Calls back once, when the child has ended. From the first call on, every child is reaped. */
typedef void loop_child_callback(void *context, int wait_status);
void loop_on_child(pid_t pid, loop_child_callback *callback, void *context);
/* Calls back for every other child that is reaped. */
typedef void loop_unwatched_callback(void *context, pid_t pid, int wait_status);
void loop_on_unwatched_child(loop_unwatched_callback *callback, void *context);
/* Calls back for every child that has ended, while the kernel still knows of it. */
typedef void loop_ended_callback(void *context, pid_t pid);
void loop_before_reaping(loop_ended_callback *callback, void *context);
/* Calls back whenever a thread that this process traces has stopped. */
void loop_on_stopped_child(loop_unwatched_callback *callback, void *context);

/* For libevent's own objects. */
struct event_base *loop_base(void);
void loop_run(void);
void loop_quit(void);
/* Waits for at least one event, and runs its callbacks. Not for use inside a callback. */
void loop_turn(void);
