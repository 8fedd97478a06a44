/* The host's requests, whatever carries them. */
#ifndef REQUESTS_H
#define REQUESTS_H

#include <stddef.h>

#include "protocol.h"
#include "system.h"

struct request {
    struct frame_request_header header;
    union {
        struct frame_slots keep;
        struct frame_import import;
        struct frame_run run;
        struct {
            struct frame_import key;
            struct frame_run run;
        } choosing;
        struct frame_clock clock;
        struct frame_software software;
        struct frame_monte_carlo monte_carlo;
    };
    uint8_t room[4 * CRYPTOTILE_MAX_SOURCES + CRYPTOTILE_FRAME_CAPACITY + CRYPTOTILE_CHECKSUM_SIZE];
};

struct reply {
    struct frame_reply_header header;
    uint8_t bytes[CRYPTOTILE_FRAME_CAPACITY];
};

/* What follows a request's body. */
struct rest {
    uint8_t *bytes;
    size_t size;
};

void requests_begin(struct reply *reply);

/* `reply` still holds the last reply. Returns whether there is one to send. */
int requests_serve(struct reply *reply, struct request *request, size_t size);

#endif
