/* What the library's files share. */
#ifndef CRYPTOTILE_INTERNAL_H
#define CRYPTOTILE_INTERNAL_H

#include "cryptotile.h"

/* A poll takes several cycles, so this outlasts any job on 32 MiB. */
#ifndef CRYPTOTILE_POLLS
#define CRYPTOTILE_POLLS (1u << 26)
#endif

#define GET(word, field) (((word) & CRYPTOTILE_##field) >> CRYPTOTILE_##field##_SHIFT)
#define PUT(value, field) ((uint32_t)(value) << CRYPTOTILE_##field##_SHIFT)
#define FITS(value, field) ((value) <= CRYPTOTILE_##field >> CRYPTOTILE_##field##_SHIFT)

/* DMA reads and writes memory behind the compiler's back. */
#define BARRIER() __asm__ volatile("" ::: "memory")

#define RARELY(condition) __builtin_expect(!!(condition), 0)

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline size_t size_of(const struct cryptotile_buffer *buffer) {
    return buffer->length & CRYPTOTILE_BUFFER_LIMIT;
}

/* Returns why a write to a setting would be refused, if it would. */
int cryptotile_may_set(const struct cryptotile *tile);

/* Erases what `handle` names, if anything. Returns `error`, or else any of its own. */
int cryptotile_drop(const struct cryptotile *tile, cryptotile_handle handle, int error);

/* cryptotile_run for a job in one part, with no results but its output. It stays in registers. */
int cryptotile_run_whole(const struct cryptotile *tile,
                         const struct cryptotile_operation *operation, cryptotile_handle key,
                         uint32_t length, const struct cryptotile_buffer *sources,
                         const struct cryptotile_buffer *destinations);

#endif
