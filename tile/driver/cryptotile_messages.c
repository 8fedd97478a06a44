/* Whole messages, each as one job. */
#include "cryptotile_internal.h"

/* `sizes` is all lengths ORed together, which keeps a huge one from passing for a flag. */
static inline int run(const struct cryptotile *tile, const struct cryptotile_operation *operation,
                      cryptotile_handle key, size_t length, const struct cryptotile_buffer *sources,
                      const struct cryptotile_buffer *destinations, size_t sizes) {
    if (RARELY(sizes > CRYPTOTILE_BUFFER_LIMIT)) return CRYPTOTILE_TOO_LONG;
    return cryptotile_run_whole(tile, operation, key, length, sources, destinations);
}

/* Strings before the text, as in KMAC, are empty. After it comes the tag, or SHAKE's empty segment.
 */
static inline int run_on_text(const struct cryptotile *tile,
                              const struct cryptotile_operation *operation, cryptotile_handle key,
                              const uint8_t *text, size_t size, const uint8_t *tag, size_t tag_size,
                              int verifies) {
    uint32_t before = operation->text;
    if (before > 2 || operation->segments > before + 2 || operation->verifies != verifies) {
        return CRYPTOTILE_BAD_ARGUMENT;
    }
    struct cryptotile_buffer in[4], out = {tag, tag_size};
    in[0].length = in[1].length = 0;
    in[2] = (struct cryptotile_buffer){text, size};
    in[3] = (struct cryptotile_buffer){tag, verifies ? tag_size : 0};
    return run(tile, operation, key, tag_size, in + 2 - before, verifies ? NULL : &out,
               size | tag_size);
}

int cryptotile_mac(const struct cryptotile *tile, uint8_t *tag, size_t tag_size,
                   const struct cryptotile_operation *operation, cryptotile_handle key,
                   const uint8_t *text, size_t size) {
    return run_on_text(tile, operation, key, text, size, tag, tag_size, 0);
}

int cryptotile_hash(const struct cryptotile *tile, uint8_t *digest, size_t digest_size,
                    const struct cryptotile_operation *operation, const uint8_t *text,
                    size_t size) {
    return run_on_text(tile, operation, 0, text, size, digest, digest_size, 0);
}

int cryptotile_verify_mac(const struct cryptotile *tile,
                          const struct cryptotile_operation *operation, cryptotile_handle key,
                          const uint8_t *text, size_t size, const uint8_t *tag, size_t tag_size) {
    return run_on_text(tile, operation, key, text, size, tag, tag_size, 1);
}

int cryptotile_derive(const struct cryptotile *tile, cryptotile_handle *child,
                      const struct cryptotile_operation *operation, cryptotile_handle key,
                      const uint8_t *salt, size_t salt_size, const uint8_t *info,
                      size_t info_size) {
    if (operation->segments != 2) return CRYPTOTILE_BAD_ARGUMENT;
    if ((salt_size | info_size) > CRYPTOTILE_BUFFER_LIMIT) return CRYPTOTILE_TOO_LONG;
    struct cryptotile_buffer in[] = {{salt, salt_size}, {info, info_size}};
    struct cryptotile_job job = {.operation = operation, .sources = in, .key = key};
    int error = cryptotile_run(tile, &job);
    *child = job.made;
    return error;
}

int cryptotile_cipher(const struct cryptotile *tile, uint8_t *out,
                      const struct cryptotile_operation *operation, cryptotile_handle key,
                      const uint8_t iv[16], const uint8_t *text, size_t size) {
    if (operation->segments != (iv ? 2 : 1)) return CRYPTOTILE_BAD_ARGUMENT;
    struct cryptotile_buffer in[] = {{iv, 16}, {text, size}}, to = {out, size};
    return run(tile, operation, key, 0, iv ? in : in + 1, &to, size);
}

/* CCM has one more segment than GCM: the lengths, which it needs first. */
static int run_aead(const struct cryptotile *tile, const struct cryptotile_aead *aead, int verifies,
                    const struct cryptotile_buffer *out, const uint8_t *text, size_t size,
                    const uint8_t *tag) {
    const struct cryptotile_operation *operation = aead->operation;
    uint32_t lengths[] = {aead->aad_size, size}, extra = operation->segments - verifies - 3;
    if (operation->verifies != verifies || extra > 1) return CRYPTOTILE_BAD_ARGUMENT;
    struct cryptotile_buffer in[] = {
        {lengths, sizeof lengths},   {aead->iv, aead->iv_size},
        {aead->aad, aead->aad_size}, {text, size},
        {tag, aead->tag_size},
    };
    size_t sizes = aead->iv_size | aead->aad_size | aead->tag_size | size;
    return run(tile, operation, aead->key, aead->tag_size, in + 1 - extra, out, sizes);
}

int cryptotile_seal(const struct cryptotile *tile, uint8_t *ciphertext, uint8_t *tag,
                    const struct cryptotile_aead *aead, const uint8_t *plaintext, size_t size) {
    struct cryptotile_buffer out[] = {{ciphertext, size | CRYPTOTILE_MORE}, {tag, aead->tag_size}};
    return run_aead(tile, aead, 0, out, plaintext, size, NULL);
}

int cryptotile_unseal(const struct cryptotile *tile, uint8_t *plaintext,
                      const struct cryptotile_aead *aead, const uint8_t *ciphertext, size_t size,
                      const uint8_t *tag) {
    struct cryptotile_buffer out = {plaintext, size};
    return run_aead(tile, aead, 1, &out, ciphertext, size, tag);
}
