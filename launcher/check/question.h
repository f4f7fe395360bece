/* Asks a node whether a program would load there, before any world exists. */
#ifndef LAUNCHER_CHECK_QUESTION_H
#define LAUNCHER_CHECK_QUESTION_H

#include "launcher/job.h"

/* With no program in `section`, the question concerns only the objects. */
void question_ask(struct node *node, enum inquiry_purpose purpose, const struct section *section,
                  const struct list *objects, link_answered *answered, void *context);
/* An inquiry that ran out of time gives an empty verdict, which is no fault of the link. */
struct verdict question_read_answer(struct unpack *answer);
/* Asks the launch host which libraries a program and the objects load, and waits for the answer. */
struct verdict question_libraries_here(const struct job *job, const struct section *section,
                                       const struct list *objects);

#endif
