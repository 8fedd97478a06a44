/* Random bytes, and the light generator. */
#include "cryptotile_internal.h"

int cryptotile_random(const struct cryptotile *tile, uint8_t *out, size_t size) {
    for (size_t done = 0; done < size; done += CRYPTOTILE_REQUEST_LIMIT) {
        struct cryptotile_buffer nothing = {NULL, 0};
        struct cryptotile_buffer to = {out + done, smaller(size - done, CRYPTOTILE_REQUEST_LIMIT)};
        int error = cryptotile_run_whole(tile, CRYPTOTILE_RANDOM, 0, to.length, &nothing, &to);
        if (error) {
            cryptotile_wipe(out, done);
            return error;
        }
    }
    return CRYPTOTILE_OK;
}

int cryptotile_insecure_random(const struct cryptotile *tile, uint32_t *word) {
    if (!cryptotile_socket(tile, CRYPTOTILE_RANDOM->engine)) return CRYPTOTILE_NO_ENGINE;
    for (uint32_t polls = CRYPTOTILE_POLLS >> 8; polls; polls--) {
        if ((*word = tile->registers->insecure_random)) return CRYPTOTILE_OK;
        if (tile->registers->noise & CRYPTOTILE_TILE_NOISE_FAILED) return CRYPTOTILE_NOISE_FAILED;
    }
    return CRYPTOTILE_NO_RANDOM;
}
