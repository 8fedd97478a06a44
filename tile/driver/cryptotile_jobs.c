/* Jobs, for any engine. */
#include "cryptotile_internal.h"

static inline struct cryptotile_socket_registers *socket_at(const struct cryptotile *tile,
                                                            uint32_t number) {
    uintptr_t first = (uintptr_t)tile->registers + CRYPTOTILE_FIRST_SOCKET;
    return (struct cryptotile_socket_registers *)(first + number * CRYPTOTILE_SOCKET_SIZE);
}

void cryptotile_attach(struct cryptotile *tile, uintptr_t base) {
    tile->registers = (struct cryptotile_tile_registers *)base;
    uint32_t sockets = GET(tile->registers->contents, TILE_CONTENTS_SOCKETS);
    for (uint32_t n = 0; n <= CRYPTOTILE_MAX_SOCKETS; n++) {
        tile->engines[n] = n < sockets ? socket_at(tile, n)->engine : 0;
    }
}

static inline struct cryptotile_socket_registers *find(const struct cryptotile *tile,
                                                       uint32_t engine) {
    if (RARELY(!engine)) return NULL;
    for (uint32_t n = 0; n < CRYPTOTILE_MAX_SOCKETS; n++) {
        if (tile->engines[n] == engine) return socket_at(tile, n);
    }
    return NULL;
}

struct cryptotile_socket_registers *cryptotile_socket(const struct cryptotile *tile,
                                                      uint32_t engine) {
    return find(tile, engine);
}

void cryptotile_wipe(void *bytes, size_t size) {
    volatile uint8_t *at = bytes, *end = at + size;
    while (at < end && (uintptr_t)at % 4) *at++ = 0;
    for (; end - at >= 4; at += 4) *(volatile uint32_t *)at = 0;
    while (at < end) *at++ = 0;
    BARRIER();
}

uint32_t cryptotile_take_interrupts(const struct cryptotile *tile) {
    uint32_t pending = tile->registers->pending;
    tile->registers->pending = pending;
    return pending;
}

/* A load holds up the two instructions after it, so all loads come before any store. */
static inline __attribute__((always_inline)) int start(struct cryptotile_socket_registers *socket,
                                                       const struct cryptotile_job *job,
                                                       uint32_t flags) {
    if (RARELY(!socket)) return CRYPTOTILE_NO_ENGINE;
    BARRIER();
    const struct cryptotile_job given = *job;
    uint32_t code = given.operation->code, keys = given.operation->keys;
    BARRIER();
    if (RARELY(socket->status & CRYPTOTILE_SOCKET_STATUS_BUSY)) return CRYPTOTILE_BUSY;
    socket->sources = (uintptr_t)given.sources;
    socket->destinations = (uintptr_t)given.destinations;
    socket->key = given.key;
    socket->length = given.length;
    if (RARELY(keys > 1)) socket->key2 = job->key2;
    if (RARELY(given.flags & CRYPTOTILE_RESUME)) {
        socket->context = job->context;
        flags |= PUT(job->segment, SOCKET_START_SEGMENT);
    }
    socket->start = PUT(code, SOCKET_START_OPERATION) | given.flags | flags;
    return CRYPTOTILE_OK;
}

static int refuse(struct cryptotile_job *job, int error) {
    job->produced = job->made = 0;
    return error;
}

static void wipe_output(const struct cryptotile_buffer *buffer, size_t produced) {
    for (; produced; buffer++) {
        size_t size = smaller(produced, size_of(buffer));
        cryptotile_wipe((void *)buffer->address, size);
        produced -= size;
    }
}

static inline uint32_t await_idle(struct cryptotile_socket_registers *socket) {
    uint32_t status, polls = CRYPTOTILE_POLLS;
    do status = socket->status;
    while (--polls && status & CRYPTOTILE_SOCKET_STATUS_BUSY);
    BARRIER();
    return status;
}

static int give_up(struct cryptotile_socket_registers *socket, int error) {
    socket->abort = 1;
    await_idle(socket);
    return error;
}

static __attribute__((noinline)) int fail(struct cryptotile_socket_registers *socket,
                                          const struct cryptotile_buffer *output, uint32_t status) {
    int error = GET(status, SOCKET_STATUS_CODE);
    if (status & CRYPTOTILE_SOCKET_STATUS_BUSY) error = give_up(socket, CRYPTOTILE_TIMEOUT);
    wipe_output(output, socket->produced);
    return error;
}

static inline __attribute__((always_inline)) int finish(struct cryptotile_socket_registers *socket,
                                                        struct cryptotile_job *job) {
    uint32_t status = await_idle(socket);
    if (RARELY(status)) { /* The verdict is public. */
        job->produced = job->made = 0;
        return fail(socket, job->destinations, status);
    }
    uint32_t produced = socket->produced, made = socket->made;
    job->produced = produced;
    job->made = made;
    return CRYPTOTILE_OK;
}

int cryptotile_run_whole(const struct cryptotile *tile,
                         const struct cryptotile_operation *operation, cryptotile_handle key,
                         uint32_t length, const struct cryptotile_buffer *sources,
                         const struct cryptotile_buffer *destinations) {
    struct cryptotile_socket_registers *socket = find(tile, operation->engine);
    const struct cryptotile_job job = {operation, sources, destinations, key, .length = length};
    int error = start(socket, &job, 0);
    if (error) return error;
    uint32_t status = await_idle(socket);
    return RARELY(status) ? fail(socket, destinations, status) : (int)CRYPTOTILE_OK;
}

int cryptotile_start(const struct cryptotile *tile, const struct cryptotile_job *job) {
    return start(find(tile, job->operation->engine), job, 0);
}

int cryptotile_finish(const struct cryptotile *tile, struct cryptotile_job *job) {
    struct cryptotile_socket_registers *socket = find(tile, job->operation->engine);
    return socket ? finish(socket, job) : refuse(job, CRYPTOTILE_NO_ENGINE);
}

int cryptotile_run(const struct cryptotile *tile, struct cryptotile_job *job) {
    struct cryptotile_socket_registers *socket = find(tile, job->operation->engine);
    int error = start(socket, job, 0);
    return error ? refuse(job, error) : finish(socket, job);
}

/* A place in a list of buffers. */
struct cursor {
    const struct cryptotile_buffer *buffer;
    size_t offset;
};

/* Returns the address of the next byte, or NULL at the end of the segment. */
static uint8_t *peek(struct cursor *at) {
    while (at->buffer && at->offset == size_of(at->buffer)) {
        if (!(at->buffer->length & CRYPTOTILE_MORE)) return NULL;
        *at = (struct cursor){at->buffer + 1, 0};
    }
    return at->buffer ? (uint8_t *)at->buffer->address + at->offset : NULL;
}

/* Sends a beat. Returns the segments that are left. */
static uint32_t push(struct cryptotile_socket_registers *socket, struct cursor *at,
                     uint32_t segments) {
    uint32_t words[2] = {0, 0}, count = 0, marks = 0;
    for (const uint8_t *byte; count < 8 && (byte = peek(at)); count++, at->offset++) {
        words[count / 4] |= (uint32_t)*byte << 8 * (count % 4);
    }
    if (!peek(at)) {
        int pause = at->buffer->length & CRYPTOTILE_PAUSE ? 1 : 0;
        marks = CRYPTOTILE_SOCKET_PUSH_LAST | PUT(pause, SOCKET_PUSH_PAUSE);
        segments = pause ? 0 : segments - 1;
        *at = (struct cursor){at->buffer + 1, 0};
    }
    socket->data_in[0] = words[0];
    socket->data_in[1] = words[1];
    socket->push = PUT(count, SOCKET_PUSH_COUNT) | marks;
    return segments;
}

static int pop(struct cryptotile_socket_registers *socket, struct cursor *at, uint32_t count,
               uint32_t *produced) {
    uint32_t words[] = {socket->data_out[0], socket->data_out[1]};
    for (uint32_t n = 0; n < count; n++, at->offset++, ++*produced) {
        uint8_t *byte = peek(at);
        if (!byte) return CRYPTOTILE_OUTPUT_TOO_SMALL;
        *byte = words[n / 4] >> 8 * (n % 4);
    }
    socket->pop = 1;
    return CRYPTOTILE_OK;
}

int cryptotile_run_direct(const struct cryptotile *tile, struct cryptotile_job *job) {
    struct cryptotile_socket_registers *socket = find(tile, job->operation->engine);
    struct cursor in = {job->sources, 0}, out = {job->destinations, 0};
    uint32_t segments = job->operation->segments, produced = 0, status;
    if (job->flags & CRYPTOTILE_RESUME) {
        segments += (!job->operation->keys || job->flags & CRYPTOTILE_PLAIN_CONTEXT) - job->segment;
    }
    int error = start(socket, job, CRYPTOTILE_SOCKET_START_DIRECT);
    if (error) return refuse(job, error);

    for (uint32_t polls = CRYPTOTILE_POLLS; !error; polls--) {
        if (!((status = socket->status) & CRYPTOTILE_SOCKET_STATUS_BUSY)) break;
        if (segments && status & CRYPTOTILE_SOCKET_STATUS_CAN_PUSH) {
            segments = push(socket, &in, segments);
        }
        uint32_t marks = socket->peek;
        if (marks & CRYPTOTILE_SOCKET_PEEK_VALID) {
            error = pop(socket, &out, GET(marks, SOCKET_PEEK_COUNT), &produced);
        }
        if (!polls) error = CRYPTOTILE_TIMEOUT;
    }
    error = error ? give_up(socket, error) : (int)GET(status, SOCKET_STATUS_CODE);
    if (error) {
        wipe_output(job->destinations, produced);
        return refuse(job, error);
    }
    job->produced = produced;
    job->made = socket->made;
    return CRYPTOTILE_OK;
}
