/* Messages in pieces. An engine pauses only between blocks, so the odd bytes are held here. */
#include "cryptotile_internal.h"

void cryptotile_stream_begin(struct cryptotile_stream *stream,
                             const struct cryptotile_operation *operation, cryptotile_handle key,
                             uint32_t length) {
    cryptotile_wipe(stream, offsetof(struct cryptotile_stream, held));
    stream->job.operation = operation;
    stream->job.key = key;
    stream->job.length = length;
}

/* Ends the stream. The hardware has already taken the context, unless it refused the job. */
static int cleanup(const struct cryptotile *tile, struct cryptotile_stream *stream, int error) {
    error = cryptotile_drop(tile, stream->job.context, error);
    for (int side = 0; side < 2; side++) cryptotile_wipe(stream->held[side], stream->most_held);
    cryptotile_wipe(stream->context, stream->context_size);
    cryptotile_wipe(stream, offsetof(struct cryptotile_stream, held));
    return error;
}

int cryptotile_stream_abandon(const struct cryptotile *tile, struct cryptotile_stream *stream) {
    return cleanup(tile, stream, CRYPTOTILE_OK);
}

/* An uncached word costs what a byte does. */
static void copy(volatile uint8_t *to, const uint8_t *from, size_t size) {
    typedef uint32_t __attribute__((may_alias)) word;
    const uint8_t *end = from + size;
    uint32_t carried = 0, count = 0; /* Bytes that are read, but make no whole word yet. */
    while (from < end && (uintptr_t)to % 4) *to++ = *from++;
    for (; from < end && (uintptr_t)from % 4; count++) carried |= (uint32_t)*from++ << 8 * count;
    for (; end - from >= 4; to += 4, from += 4) {
        uint32_t next = *(const word *)from;
        *(volatile word *)to = carried | next << 8 * count;
        carried = next >> 1 >> (31 - 8 * count);
    }
    for (; count; count--, carried >>= 8) *to++ = carried;
    while (from < end) *to++ = *from++;
}

/* A job on what is held and what is fresh. The stream is slow to read, so this is a copy. */
struct piece {
    struct cryptotile_job job;
    struct cryptotile_buffer sources[9], to;
    int saves_plain;
};

/* Starts on what is held of the segments before `last`, then the two parts of that one. */
static inline int start(const struct cryptotile *tile, struct cryptotile_stream *stream,
                        struct piece *piece, const uint8_t *at, uint32_t last, size_t held,
                        struct cryptotile_buffer fresh) {
    struct cryptotile_job *job = &piece->job;
    struct cryptotile_buffer *next = piece->sources;
    uint32_t context_size = 0;
    job->sources = next;
    job->destinations = &piece->to;
    job->key = job->key2 = job->context = 0;
    job->length = stream->job.length;
    job->flags = stream->job.flags;
    job->segment = stream->job.segment;
    if (job->operation->keys) {
        job->key = stream->job.key;
        job->key2 = stream->job.key2;
        job->context = stream->job.context;
    } else {
        context_size = stream->context_size;
    }
    if (context_size) *next++ = (struct cryptotile_buffer){stream->context, context_size};
    for (uint32_t segment = job->segment; segment < last; segment++) {
        *next = (struct cryptotile_buffer){at, stream->held_lengths[segment]};
        at += next++->length;
    }
    if (held) *next++ = (struct cryptotile_buffer){at, held | CRYPTOTILE_MORE};
    *next = fresh;
    piece->saves_plain = !job->operation->keys && fresh.length & CRYPTOTILE_PAUSE;
    if (piece->saves_plain) {
        piece->to = (struct cryptotile_buffer){stream->context, sizeof stream->context};
    }
    return cryptotile_start(tile, job);
}

static size_t whole_granules(size_t size, size_t granule) {
    return granule & (granule - 1) ? size - size % granule : size & -granule;
}

int cryptotile_stream_update(const struct cryptotile *tile, struct cryptotile_stream *stream,
                             uint8_t *out, size_t *out_size, uint32_t segment, const uint8_t *bytes,
                             size_t size) {
    const struct cryptotile_operation *operation = stream->job.operation;
    struct piece piece;
    piece.job.operation = operation;
    piece.to = (struct cryptotile_buffer){out, smaller(*out_size, CRYPTOTILE_BUFFER_LIMIT)};
    *out_size = 0;
    if (RARELY(!operation || segment < stream->segment || segment >= operation->segments)) {
        return cleanup(tile, stream, CRYPTOTILE_BAD_ARGUMENT);
    }
    if (RARELY(size > CRYPTOTILE_BUFFER_LIMIT)) return cleanup(tile, stream, CRYPTOTILE_TOO_LONG);

    size_t granule = operation->pauses[segment].granule, held = stream->held_lengths[segment];
    size_t all_held = stream->held_size, side = stream->side;
    /* Leave room for a segment that cannot pause, such as a tag. */
    int runs = granule && all_held + size > 2 * CRYPTOTILE_GRANULE_LIMIT;
    if (runs) {
        size_t spare = held + size - smaller(held + size, operation->pauses[segment].reserve);
        size_t cut = whole_granules(spare, granule), from_held = smaller(held, cut);
        struct cryptotile_buffer fresh = {bytes, (cut - from_held) | CRYPTOTILE_PAUSE};
        int error = start(tile, stream, &piece, stream->held[side], segment, from_held, fresh);
        if (RARELY(error)) return cleanup(tile, stream, error);

        /* While the engine reads one side, what is left goes to the other. */
        held -= from_held;
        copy(stream->held[!side], stream->held[side] + all_held - held, held);
        stream->side = side = !side;
        stream->job.segment = segment;
        stream->job.flags = CRYPTOTILE_RESUME;
        all_held = held;
        bytes += cut - from_held;
        size -= cut - from_held;
    }
    int error = all_held + size > sizeof stream->held[0] ? CRYPTOTILE_TOO_LONG : CRYPTOTILE_OK;
    if (!error) {
        copy(stream->held[side] + all_held, bytes, size);
        if (all_held + size > stream->most_held) stream->most_held = all_held + size;
    }
    stream->segment = segment;
    stream->held_size = all_held + size;
    stream->held_lengths[segment] = held + size;
    if (runs) {
        int failure = cryptotile_finish(tile, &piece.job);
        if (RARELY(failure)) return cleanup(tile, stream, failure);
        if (piece.saves_plain) {
            stream->context_size = piece.job.produced;
        } else {
            stream->job.context = piece.job.made;
            *out_size = piece.job.produced;
        }
    }
    return RARELY(error) ? cleanup(tile, stream, error) : CRYPTOTILE_OK;
}

int cryptotile_stream_finish(const struct cryptotile *tile, struct cryptotile_stream *stream,
                             uint8_t *out, size_t *out_size) {
    struct piece piece;
    if (!(piece.job.operation = stream->job.operation)) return CRYPTOTILE_BAD_ARGUMENT;
    piece.to = (struct cryptotile_buffer){out, smaller(*out_size, CRYPTOTILE_BUFFER_LIMIT)};
    uint32_t last = piece.job.operation->segments - 1;
    const uint8_t *held = stream->held[stream->side];
    struct cryptotile_buffer nothing = {held, 0};
    int error = start(tile, stream, &piece, held, last, stream->held_lengths[last], nothing);
    if (!error) error = cryptotile_finish(tile, &piece.job);
    *out_size = error ? 0 : piece.job.produced;
    if (!error) stream->job.context = 0;
    return cleanup(tile, stream, error);
}
