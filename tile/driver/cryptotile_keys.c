/* Keys into the vault, and out of existence. */
#include "cryptotile_internal.h"

static int await_vault(struct cryptotile_tile_registers *registers, uint32_t unfinished) {
    for (uint32_t polls = CRYPTOTILE_POLLS; polls; polls--) {
        uint32_t status = registers->vault;
        if (!(status & unfinished)) return GET(status, TILE_VAULT_CODE);
    }
    return CRYPTOTILE_TIMEOUT;
}

static int write_spec(volatile uint32_t *to, const struct cryptotile_key_spec *spec) {
    if (spec->length > CRYPTOTILE_KEY_LIMIT) return CRYPTOTILE_BAD_KEY_LENGTH;
    if (!FITS(spec->kind, TILE_KEY_BEGIN_KIND) || !FITS(spec->uses, TILE_KEY_BEGIN_USES)) {
        return CRYPTOTILE_BAD_ARGUMENT;
    }
    *to = PUT(spec->kind, TILE_KEY_BEGIN_KIND) | PUT(spec->uses, TILE_KEY_BEGIN_USES) |
          PUT(spec->length, TILE_KEY_BEGIN_LENGTH);
    return CRYPTOTILE_OK;
}

static const struct cryptotile_key_spec childless;

int cryptotile_choose_key(const struct cryptotile *tile,
                          const struct cryptotile_operation *operation,
                          const struct cryptotile_key_spec *spec,
                          const struct cryptotile_key_spec *child) {
    struct cryptotile_socket_registers *socket = cryptotile_socket(tile, operation->engine);
    if (!socket) return CRYPTOTILE_NO_ENGINE;
    if (socket->status & CRYPTOTILE_SOCKET_STATUS_BUSY) return CRYPTOTILE_BUSY;
    int error = write_spec(&socket->new_key, spec);
    return error ? error : write_spec(&socket->new_child, child ? child : &childless);
}

int cryptotile_generate_key(const struct cryptotile *tile, cryptotile_handle *key,
                            const struct cryptotile_key_spec *spec,
                            const struct cryptotile_key_spec *child) {
    struct cryptotile_buffer nothing = {NULL, 0};
    struct cryptotile_job job = {.operation = CRYPTOTILE_RANDOM_KEY, .sources = &nothing};
    int error = cryptotile_choose_key(tile, job.operation, spec, child);
    if (!error) error = cryptotile_run(tile, &job);
    *key = job.made;
    return error;
}

int cryptotile_import_key(const struct cryptotile *tile, cryptotile_handle *key,
                          const struct cryptotile_key_spec *spec,
                          const struct cryptotile_key_spec *child, const uint8_t *bytes) {
    struct cryptotile_tile_registers *registers = tile->registers;
    *key = 0;
    int error = write_spec(&registers->key_child, child ? child : &childless);
    if (!error) error = write_spec(&registers->key_begin, spec);
    if (!error) error = await_vault(registers, CRYPTOTILE_TILE_VAULT_BUSY);
    if (error) return error;

    for (size_t start = 0; start < spec->length; start += 4) {
        uint32_t word = 0;
        for (size_t n = smaller(4, spec->length - start); n--;) word = word << 8 | bytes[start + n];
        registers->key_data = word;
    }
    registers->key_end = 1;
    error = await_vault(registers, CRYPTOTILE_TILE_VAULT_BUSY);
    if (!error) *key = registers->imported;
    return error;
}

int cryptotile_seal_key(const struct cryptotile *tile, cryptotile_handle key) {
    uint32_t status = cryptotile_management(tile)->status;
    if (!(status & CRYPTOTILE_MANAGEMENT_STATUS_SUPERVISES)) return CRYPTOTILE_FORBIDDEN;
    tile->registers->seal_key = key;
    return await_vault(tile->registers, CRYPTOTILE_TILE_VAULT_BUSY);
}

#define UNTIL_WIPED (CRYPTOTILE_TILE_VAULT_BUSY | CRYPTOTILE_TILE_VAULT_WIPING)

int cryptotile_erase(const struct cryptotile *tile, cryptotile_handle handle) {
    tile->registers->erase = handle;
    return await_vault(tile->registers, UNTIL_WIPED);
}

int cryptotile_drop(const struct cryptotile *tile, cryptotile_handle handle, int error) {
    int erased = handle ? cryptotile_erase(tile, handle) : 0;
    return error || erased == CRYPTOTILE_EMPTY_SLOT ? error : erased;
}

int cryptotile_erase_slots(const struct cryptotile *tile, uint32_t slot_mask) {
    slot_mask &= ~tile->registers->sealed;
    for (uint32_t slot = 0; slot < 32; slot++) {
        if (!((slot_mask & tile->registers->live) >> slot & 1)) continue;
        tile->registers->erase_slot = slot;
        int error = await_vault(tile->registers, UNTIL_WIPED);
        if (error) return error;
    }
    return CRYPTOTILE_OK;
}
