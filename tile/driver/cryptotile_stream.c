/* Messages in pieces. An engine pauses only between blocks, so the odd bytes are held here. */
#include "cryptotile_internal.h"

void cryptotile_stream_begin(struct cryptotile_stream *stream,
                             const struct cryptotile_operation *operation, cryptotile_handle key,
                             uint32_t length) {
    cryptotile_wipe(stream, sizeof *stream);
    stream->job.operation = operation;
    stream->job.key = key;
    stream->job.length = length;
}

/* Ends the stream. The hardware has already taken the context, unless it refused the job. */
static int cleanup(const struct cryptotile *tile, struct cryptotile_stream *stream, int error) {
    error = cryptotile_drop(tile, stream->job.context, error);
    cryptotile_wipe(stream, sizeof *stream);
    return error;
}

int cryptotile_stream_abandon(const struct cryptotile *tile, struct cryptotile_stream *stream) {
    return cleanup(tile, stream, CRYPTOTILE_OK);
}

/* Runs what is held of the segments before `last`, then the two pieces of that one. */
static int run(const struct cryptotile *tile, struct cryptotile_stream *stream, uint8_t *out,
               size_t *out_size, uint32_t last, size_t held, struct cryptotile_buffer fresh) {
    struct cryptotile_job *job = &stream->job;
    struct cryptotile_buffer sources[9], *next = sources, to = {out, *out_size};
    int saves_plain = !job->operation->keys && fresh.length & CRYPTOTILE_PAUSE;
    if (stream->context_size) {
        *next++ = (struct cryptotile_buffer){stream->context, stream->context_size};
    }
    const uint8_t *at = stream->held;
    for (uint32_t segment = job->segment; segment < last; segment++) {
        *next++ = (struct cryptotile_buffer){at, stream->held_lengths[segment]};
        at += stream->held_lengths[segment];
    }
    *next++ = (struct cryptotile_buffer){at, held | CRYPTOTILE_MORE};
    *next++ = fresh;
    if (saves_plain) to = (struct cryptotile_buffer){stream->context, sizeof stream->context};
    job->sources = sources;
    job->destinations = &to;

    int error = cryptotile_run(tile, job);
    *out_size = error || saves_plain ? 0 : job->produced;
    if (error) return error;
    stream->context_size = saves_plain ? job->produced : 0;
    job->context = fresh.length & CRYPTOTILE_PAUSE ? job->made : 0;
    job->segment = last;
    job->flags = CRYPTOTILE_RESUME;
    return CRYPTOTILE_OK;
}

static void hold(struct cryptotile_stream *stream, const uint8_t *bytes, size_t size) {
    for (size_t n = 0; n < size; n++) stream->held[stream->held_size++] = bytes[n];
    stream->held_lengths[stream->segment] += size;
}

int cryptotile_stream_update(const struct cryptotile *tile, struct cryptotile_stream *stream,
                             uint8_t *out, size_t *out_size, uint32_t segment, const uint8_t *bytes,
                             size_t size) {
    const struct cryptotile_operation *operation = stream->job.operation;
    size_t room = smaller(*out_size, CRYPTOTILE_BUFFER_LIMIT);
    *out_size = 0;
    if (!operation || segment < stream->segment || segment >= operation->segments) {
        return cleanup(tile, stream, CRYPTOTILE_BAD_ARGUMENT);
    }
    if (size > CRYPTOTILE_BUFFER_LIMIT) return cleanup(tile, stream, CRYPTOTILE_TOO_LONG);
    stream->segment = segment;

    size_t granule = operation->pauses[segment].granule, held = stream->held_lengths[segment];
    size_t spare = held + size - smaller(held + size, operation->pauses[segment].reserve);
    /* Leave room for a segment that cannot pause, such as a tag. */
    if (granule && stream->held_size + size > 2 * CRYPTOTILE_GRANULE_LIMIT) {
        size_t cut = spare - spare % granule, from_held = smaller(held, cut);
        struct cryptotile_buffer fresh = {bytes, (cut - from_held) | CRYPTOTILE_PAUSE};
        int error = run(tile, stream, out, &room, segment, from_held, fresh);
        if (error) return cleanup(tile, stream, error);
        *out_size = room;

        const uint8_t *left = stream->held + stream->held_size - (held - from_held);
        stream->held_size = stream->held_lengths[segment] = 0;
        hold(stream, left, held - from_held);
        bytes += cut - from_held;
        size -= cut - from_held;
    }
    if (stream->held_size + size > sizeof stream->held) {
        return cleanup(tile, stream, CRYPTOTILE_TOO_LONG);
    }
    hold(stream, bytes, size);
    return CRYPTOTILE_OK;
}

int cryptotile_stream_finish(const struct cryptotile *tile, struct cryptotile_stream *stream,
                             uint8_t *out, size_t *out_size) {
    if (!stream->job.operation) return CRYPTOTILE_BAD_ARGUMENT;
    uint32_t last = stream->job.operation->segments - 1;
    struct cryptotile_buffer nothing = {stream->held, 0};
    *out_size = smaller(*out_size, CRYPTOTILE_BUFFER_LIMIT);
    int error = run(tile, stream, out, out_size, last, stream->held_lengths[last], nothing);
    return cleanup(tile, stream, error);
}
