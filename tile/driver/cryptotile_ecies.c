/* ECIES (SEC 1, 5.1). Its secrets go from slot to slot. */
#include "cryptotile_internal.h"

enum { SECRET, CIPHER, MAC, FRESH, KEYS };

static int derive(const struct cryptotile *tile, cryptotile_handle keys[KEYS],
                  const struct cryptotile_ecies *ecies, cryptotile_handle key, const uint8_t *point,
                  size_t point_size) {
    struct cryptotile_buffer info = {ecies->info, ecies->info_size};
    int error = cryptotile_agree(tile, &keys[SECRET], ecies->curve, key, point, point_size);
    for (int n = CIPHER; n <= MAC && !error; n++) {
        struct cryptotile_job job = {n == MAC ? CRYPTOTILE_ECIES_MAC_KEY
                                              : CRYPTOTILE_ECIES_CIPHER_KEY,
                                     &info, .key = keys[SECRET]};
        error = cryptotile_run(tile, &job);
        keys[n] = job.made;
    }
    return error;
}

static int crypt(const struct cryptotile *tile, uint8_t *out, cryptotile_handle key,
                 const uint8_t *text, size_t size) {
    uint8_t counter[16] = {0}; /* Each key serves one message. */
    return cryptotile_cipher(tile, out, CRYPTOTILE_AES_CTR_ENCRYPT, key, counter, text, size);
}

static int cleanup(const struct cryptotile *tile, const cryptotile_handle keys[KEYS], uint8_t *out,
                   size_t size, int error) {
    for (int n = 0; n < KEYS; n++) error = cryptotile_drop(tile, keys[n], error);
    if (error) cryptotile_wipe(out, size);
    return error;
}

int cryptotile_ecies_encrypt(const struct cryptotile *tile, uint8_t *message,
                             const struct cryptotile_ecies *ecies, const uint8_t *point,
                             size_t point_size, const uint8_t *text, size_t size) {
    if (!ecies->curve->sign) return CRYPTOTILE_BAD_ARGUMENT;
    if ((size | ecies->info_size) > CRYPTOTILE_BUFFER_LIMIT) return CRYPTOTILE_TOO_LONG;
    struct cryptotile_key_spec child = {CRYPTOTILE_KIND_AES, CRYPTOTILE_USE_ENCRYPT, 32};
    cryptotile_handle keys[KEYS] = {0};
    uint8_t *ciphertext = message + ecies->curve->public_size;
    int error = cryptotile_generate_pair(tile, &keys[FRESH], message, ecies->curve,
                                         CRYPTOTILE_USE_DERIVE, &child);
    if (!error) error = derive(tile, keys, ecies, keys[FRESH], point, point_size);
    if (!error) error = crypt(tile, ciphertext, keys[CIPHER], text, size);
    if (!error) {
        error = cryptotile_mac(tile, ciphertext + size, CRYPTOTILE_ECIES_TAG_SIZE,
                               CRYPTOTILE_HMAC_SHA256_SIGN, keys[MAC], ciphertext, size);
    }
    return cleanup(tile, keys, message, ecies->curve->public_size + size, error);
}

int cryptotile_ecies_decrypt(const struct cryptotile *tile, uint8_t *text, size_t *text_size,
                             const struct cryptotile_ecies *ecies, cryptotile_handle key,
                             const uint8_t *message, size_t size) {
    size_t room = *text_size, point_size = ecies->curve->public_size;
    *text_size = 0;
    if (!ecies->curve->sign) return CRYPTOTILE_BAD_ARGUMENT;
    if ((size | ecies->info_size) > CRYPTOTILE_BUFFER_LIMIT) return CRYPTOTILE_TOO_LONG;
    if (size && message[0] != 4) point_size -= ecies->curve->private_size; /* Compressed. */
    if (size < point_size + CRYPTOTILE_ECIES_TAG_SIZE) return CRYPTOTILE_INVALID_TAG;
    size -= point_size + CRYPTOTILE_ECIES_TAG_SIZE;
    if (size > room) return CRYPTOTILE_OUTPUT_TOO_SMALL;

    cryptotile_handle keys[KEYS] = {0};
    const uint8_t *ciphertext = message + point_size;
    int error = derive(tile, keys, ecies, key, message, point_size);
    if (!error) {
        error = cryptotile_verify_mac(tile, CRYPTOTILE_HMAC_SHA256_VERIFY, keys[MAC], ciphertext,
                                      size, ciphertext + size, CRYPTOTILE_ECIES_TAG_SIZE);
    }
    if (!error) error = crypt(tile, text, keys[CIPHER], ciphertext, size);
    error = cleanup(tile, keys, text, error ? 0 : size, error);
    if (!error) *text_size = size;
    return error;
}
