/* The management unit. A CPU may ignore a refused store, so each call reads what came of it. */
#include "cryptotile_internal.h"

#define STATUS(name) CRYPTOTILE_MANAGEMENT_STATUS_##name

int cryptotile_may_set(const struct cryptotile *tile) {
    uint32_t status = cryptotile_management(tile)->status;
    if (!(status & STATUS(SUPERVISES))) return CRYPTOTILE_FORBIDDEN;
    return status & STATUS(UNSEALED) ? CRYPTOTILE_OK : CRYPTOTILE_SEALED;
}

static int set(const struct cryptotile *tile, volatile uint32_t *setting, uint32_t value) {
    int error = cryptotile_may_set(tile);
    if (error) return error;
    *setting = value;
    return *setting == value ? CRYPTOTILE_OK : CRYPTOTILE_FORBIDDEN;
}

void cryptotile_open(struct cryptotile *tile, uintptr_t base) {
    cryptotile_attach(tile, base);
    if (tile->registers->disabled == (1u << CRYPTOTILE_MAX_SOCKETS) - 1 &&
        !cryptotile_may_set(tile)) {
        tile->registers->disabled = 0;
    }
}

int cryptotile_enable(const struct cryptotile *tile, uint32_t engine, int enabled) {
    volatile uint32_t *disabled = &tile->registers->disabled;
    for (uint32_t n = 0; tile->engines[n]; n++) {
        if (tile->engines[n] != engine) continue;
        return set(tile, disabled, (*disabled & ~(1u << n)) | !enabled << n);
    }
    return CRYPTOTILE_NO_ENGINE;
}

int cryptotile_allow(const struct cryptotile *tile, const struct cryptotile_operation *operation,
                     int allowed) {
    struct cryptotile_socket_registers *socket = cryptotile_socket(tile, operation->engine);
    if (!socket) return CRYPTOTILE_NO_ENGINE;
    uint32_t word = operation->code / 32, bit = 1u << operation->code % 32;
    if (!(socket->operations[word] & bit)) return CRYPTOTILE_UNKNOWN_OPERATION;
    uint32_t others = socket->forbidden[word] & ~bit;
    return set(tile, &socket->forbidden[word], allowed ? others : others | bit);
}

int cryptotile_set_window(const struct cryptotile *tile, uint32_t number,
                          const struct cryptotile_window *window) {
    struct cryptotile_management_registers *registers = cryptotile_management(tile);
    uint32_t first = window->start, last = first + window->size - 1;
    if (number >= CRYPTOTILE_WINDOWS || (first | window->size) % CRYPTOTILE_PAGE_SIZE ||
        (window->size && last < first) || window->privilege > CRYPTOTILE_PRIVILEGE_SECURE_ELEMENT) {
        return CRYPTOTILE_BAD_ARGUMENT;
    }
    uint32_t start = first | PUT(window->privilege, MANAGEMENT_WINDOW_START_PRIVILEGE) |
                     PUT(!!window->read, MANAGEMENT_WINDOW_START_READ) |
                     PUT(!!window->write, MANAGEMENT_WINDOW_START_WRITE);
    int error = set(tile, &registers->window_start[number], 0); /* Shut while its end moves. */
    if (error || !window->size) return error;
    registers->window_end[number] = last;
    return set(tile, &registers->window_start[number], start);
}

int cryptotile_forbid_debug(const struct cryptotile *tile) {
    return set(tile, &cryptotile_management(tile)->debug, 0);
}

int cryptotile_set_panic_erases(const struct cryptotile *tile, uint32_t erases) {
    if (erases >> 1 > CRYPTOTILE_MANAGEMENT_PANIC_ERASES_FULL_SEALED - 1) {
        return CRYPTOTILE_BAD_ARGUMENT;
    }
    return set(tile, &cryptotile_management(tile)->panic_erases, erases);
}

int cryptotile_seal_settings(const struct cryptotile *tile, uint32_t unseal_value) {
    int error = cryptotile_may_set(tile);
    if (!error) cryptotile_management(tile)->seal = unseal_value;
    return error;
}

int cryptotile_unseal_settings(const struct cryptotile *tile, uint32_t unseal_value) {
    cryptotile_management(tile)->unseal = unseal_value;
    return cryptotile_may_set(tile);
}

int cryptotile_hand_over(const struct cryptotile *tile, uint32_t engine, uint32_t privilege) {
    volatile uint32_t *holder = &tile->registers->holder;
    if (engine != CRYPTOTILE_VAULT) {
        struct cryptotile_socket_registers *socket = cryptotile_socket(tile, engine);
        if (!socket) return CRYPTOTILE_NO_ENGINE;
        holder = &socket->holder;
    }
    if (privilege > CRYPTOTILE_PRIVILEGE_SECURE_ELEMENT) return CRYPTOTILE_BAD_ARGUMENT;
    *holder = privilege;
    return *holder == privilege ? CRYPTOTILE_OK : CRYPTOTILE_FORBIDDEN;
}

int cryptotile_panic(const struct cryptotile *tile, int full) {
    struct cryptotile_management_registers *registers = cryptotile_management(tile);
    if (!(registers->status & STATUS(SUPERVISES))) return CRYPTOTILE_FORBIDDEN;
    registers->panic =
        full ? CRYPTOTILE_MANAGEMENT_PANIC_FULL : CRYPTOTILE_MANAGEMENT_PANIC_PARTIAL;
    return CRYPTOTILE_OK;
}

int cryptotile_recover(const struct cryptotile *tile) {
    struct cryptotile_management_registers *registers = cryptotile_management(tile);
    int error = cryptotile_may_set(tile);
    if (error) return error;
    registers->recover = 1;
    return registers->status & (STATUS(PARTIAL_PANIC) | STATUS(FULL_PANIC)) ? CRYPTOTILE_PANIC
                                                                            : CRYPTOTILE_OK;
}

int cryptotile_take_error(const struct cryptotile *tile, struct cryptotile_error *error) {
    struct cryptotile_management_registers *registers = cryptotile_management(tile);
    if (!(registers->status & STATUS(SUPERVISES))) return CRYPTOTILE_FORBIDDEN;
    uint32_t entry = registers->error;
    error->code = GET(entry, MANAGEMENT_ERROR_CODE);
    error->privilege = GET(entry, MANAGEMENT_ERROR_PRIVILEGE);
    error->offset = GET(entry, MANAGEMENT_ERROR_OFFSET);
    error->lost = GET(entry, MANAGEMENT_ERROR_LOST);
    return CRYPTOTILE_OK;
}
