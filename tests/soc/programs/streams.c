/* Many messages at once, each in pieces whose size goes through every value. */
#include "testing.h"

#define SIZE 1500

struct message {
    const char *name;
    const struct cryptotile_operation *operation;
    uint32_t kind, key_size, length, sizes[4];
};

static const struct message messages[] = {
    {"sha256", CRYPTOTILE_SHA256, 0, 0, 0, {SIZE}},
    {"sha512", CRYPTOTILE_SHA512, 0, 0, 0, {SIZE}},
    {"sha3_224", CRYPTOTILE_SHA3_224, 0, 0, 0, {SIZE}},
    {"cshake_128", CRYPTOTILE_CSHAKE_128, 0, 0, 200, {3, 9, SIZE}},
    {"hmac_sha384_sign", CRYPTOTILE_HMAC_SHA384_SIGN, CRYPTOTILE_KIND_HMAC, 20, 48, {SIZE}},
    {"hmac_sha3_256_sign", CRYPTOTILE_HMAC_SHA3_256_SIGN, CRYPTOTILE_KIND_HMAC, 200, 32, {SIZE}},
    {"kmac128_sign", CRYPTOTILE_KMAC128_SIGN, CRYPTOTILE_KIND_KMAC, 32, 32, {7, SIZE}},
    {"aes_cmac_sign", CRYPTOTILE_AES_CMAC_SIGN, CRYPTOTILE_KIND_AES, 16, 16, {1504}},
    {"aes_ctr_encrypt", CRYPTOTILE_AES_CTR_ENCRYPT, CRYPTOTILE_KIND_AES, 24, 0, {16, SIZE}},
    {"aes_gcm_encrypt", CRYPTOTILE_AES_GCM_ENCRYPT, CRYPTOTILE_KIND_AES, 32, 16, {12, 700, SIZE}},
    {"aes_xts_encrypt", CRYPTOTILE_AES_XTS_ENCRYPT, CRYPTOTILE_KIND_AES_XTS, 32, 0, {16, SIZE}},
};
#define COUNT (sizeof messages / sizeof *messages)

static DMA_MEMORY struct cryptotile_stream stream_memory[COUNT];

static void test(void) {
    struct cryptotile_stream *streams = uncached(stream_memory);
    uint32_t segments[COUNT] = {0}, offsets[COUNT] = {0};
    for (size_t n = 0; n < COUNT; n++) {
        const struct message *m = &messages[n];
        cryptotile_stream_begin(&streams[n], m->operation,
                                m->kind ? key_of(m->kind, m->key_size) : 0, m->length);
    }
    for (size_t turn = 0, open = COUNT; open; turn++) {
        size_t n = turn % COUNT, room = 4096, size = turn * STRIDE % LONGEST;
        const struct message *m = &messages[n];
        if (segments[n] > 4) continue;
        size_t left = m->sizes[segments[n]] - offsets[n];
        if (left) {
            size = size < left ? size : left;
            OK(cryptotile_stream_update(&tile, &streams[n], OUT, &room, segments[n],
                                        TEXT + offsets[n], size));
            offsets[n] += size;
            if (size == left) segments[n]++, offsets[n] = 0;
        } else {
            OK(cryptotile_stream_finish(&tile, &streams[n], OUT, &room));
            segments[n] = 5, open--;
        }
        if (room) report(m->name, OUT, room);
    }

    size_t room = 0;
    uint32_t keys = tile.registers->live;
    cryptotile_stream_begin(streams, CRYPTOTILE_HMAC_SHA256_SIGN, key_of(CRYPTOTILE_KIND_HMAC, 9),
                            32);
    OK(cryptotile_stream_update(&tile, streams, OUT, &room, 0, TEXT, 1000));
    report_number("suspended", __builtin_popcount(tile.registers->live ^ keys));
    OK(cryptotile_stream_abandon(&tile, streams));
    report_number("abandoned", __builtin_popcount(tile.registers->live ^ keys));
    OK(cryptotile_erase_slots(&tile, ~0u));

    uint32_t unwiped = 0;
    for (size_t n = 0; n < sizeof stream_memory; n++) unwiped += !!((uint8_t *)streams)[n];
    report_number("unwiped", unwiped);
}
