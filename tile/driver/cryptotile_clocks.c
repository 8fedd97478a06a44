/* The clock manager in each socket. */
#include "cryptotile_internal.h"

/* Returns the power of two, up to `most`, that `value` is; or else -1. */
static int exponent(uint32_t value, int most) {
    while (most >= 0 && value != 1u << most) most--;
    return most;
}

int cryptotile_set_clock(const struct cryptotile *tile, uint32_t engine,
                         const struct cryptotile_clock *clock) {
    struct cryptotile_socket_registers *socket = cryptotile_socket(tile, engine);
    int divide = exponent(clock->divisor, 3), skip = clock->skip ? exponent(clock->skip, 5) : 0;
    if (!socket) return CRYPTOTILE_NO_ENGINE;
    if (divide < 0 || skip < 0 || clock->skip == 1) return CRYPTOTILE_BAD_ARGUMENT;
    if (clock->second_source && !socket->own_clock) return CRYPTOTILE_ONE_SOURCE;
    int error = cryptotile_may_set(tile);
    if (error) return error;
    socket->clock = PUT(divide, SOCKET_CLOCK_DIVIDE) | PUT(skip, SOCKET_CLOCK_SKIP) |
                    PUT(!!clock->second_source, SOCKET_CLOCK_SECOND_SOURCE);
    return CRYPTOTILE_OK;
}
