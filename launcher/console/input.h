/* Reads the launcher's stdin for the one rank that gets it, as far as its credit goes. */
#pragma once

#include "launcher/options/options.h"

struct input;

struct input_handlers {
    /* Takes over the bytes. None means the end. */
    void (*send)(void *context, uint32_t node, struct buffer bytes);
    /* Takes over the warning. */
    void (*warn)(void *context, struct finding *warning);
};

/* The rank that gets it, or START_NO_RANK. */
uint32_t input_rank(const struct options *options);
/* Can a rank on the launch host have the descriptor itself? Then only what it reads is consumed. */
bool input_can_be_inherited(const struct options *options);

/* It lives as long as the process. */
struct input *input_create(const struct input_handlers *handlers, void *context);
void input_start(struct input *input, uint32_t node);
/* Fails if the node is not the one that gets the input. */
int input_add_credit(struct input *input, uint32_t node, uint32_t length);
