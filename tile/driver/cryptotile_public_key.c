/* Elliptic curves and ML-KEM. */
#include "cryptotile_internal.h"

/* `in` has one buffer for each of the operation's segments. */
static int run(const struct cryptotile *tile, struct cryptotile_job *job,
               const struct cryptotile_buffer *in, uint32_t segments, uint8_t *out, size_t size) {
    struct cryptotile_buffer to = {out, size};
    size_t sizes = size;
    for (uint32_t n = 0; n < segments; n++) sizes |= in[n].length;
    if (job->operation->segments != segments) return CRYPTOTILE_BAD_ARGUMENT;
    if (sizes > CRYPTOTILE_BUFFER_LIMIT) return CRYPTOTILE_TOO_LONG;
    job->sources = in;
    job->destinations = &to;
    return cryptotile_run(tile, job);
}

int cryptotile_generate_pair(const struct cryptotile *tile, cryptotile_handle *key,
                             uint8_t *public_key, const struct cryptotile_family *family,
                             uint32_t uses, const struct cryptotile_key_spec *child) {
    struct cryptotile_key_spec spec = {family->kind, uses, family->private_size};
    struct cryptotile_buffer nothing = {NULL, 0};
    struct cryptotile_job job = {family->generate, .length = spec.length};
    int error = cryptotile_choose_key(tile, job.operation, &spec, child);
    if (!error) error = run(tile, &job, &nothing, 1, public_key, family->public_size);
    if (!error && !job.produced) error = cryptotile_public_key(tile, public_key, family, job.made);
    *key = error ? 0 : job.made;
    return error ? cryptotile_drop(tile, job.made, error) : error;
}

int cryptotile_public_key(const struct cryptotile *tile, uint8_t *public_key,
                          const struct cryptotile_family *family, cryptotile_handle key) {
    struct cryptotile_buffer nothing = {NULL, 0};
    struct cryptotile_job job = {family->public_key, .key = key};
    return run(tile, &job, &nothing, 1, public_key, family->public_size);
}

int cryptotile_sign(const struct cryptotile *tile, uint8_t *signature,
                    const struct cryptotile_family *curve, cryptotile_handle key,
                    const uint8_t *digest, size_t digest_size) {
    struct cryptotile_buffer in = {digest, digest_size};
    struct cryptotile_job job = {curve->sign, .key = key};
    if (!job.operation) return CRYPTOTILE_BAD_ARGUMENT;
    return run(tile, &job, &in, 1, signature, 2 * curve->private_size);
}

int cryptotile_verify(const struct cryptotile *tile, const struct cryptotile_family *curve,
                      const uint8_t *point, size_t point_size, const uint8_t *digest,
                      size_t digest_size, const uint8_t *signature) {
    struct cryptotile_buffer in[] = {
        {point, point_size}, {digest, digest_size}, {signature, 2 * curve->private_size}};
    struct cryptotile_job job = {.operation = curve->verify};
    return job.operation ? run(tile, &job, in, 3, NULL, 0) : (int)CRYPTOTILE_BAD_ARGUMENT;
}

int cryptotile_exchange(const struct cryptotile *tile, uint8_t *secret,
                        const struct cryptotile_family *family, cryptotile_handle key,
                        const uint8_t *given, size_t size) {
    struct cryptotile_buffer in = {given, size};
    struct cryptotile_job job = {family->exchange, .key = key};
    return run(tile, &job, &in, 1, secret, family->secret_size);
}

int cryptotile_agree(const struct cryptotile *tile, cryptotile_handle *secret,
                     const struct cryptotile_family *family, cryptotile_handle key,
                     const uint8_t *given, size_t size) {
    struct cryptotile_buffer in = {given, size};
    struct cryptotile_job job = {family->agree, .key = key};
    int error = run(tile, &job, &in, 1, NULL, 0);
    *secret = job.made;
    return error;
}

int cryptotile_encapsulate(const struct cryptotile *tile, uint8_t *ciphertext, uint8_t secret[32],
                           const struct cryptotile_family *set, const uint8_t *public_key) {
    struct cryptotile_buffer in = {public_key, set->public_size};
    struct cryptotile_buffer out[] = {{ciphertext, set->ciphertext_size | CRYPTOTILE_MORE},
                                      {secret, set->secret_size}};
    if (!set->encapsulate) return CRYPTOTILE_BAD_ARGUMENT;
    return cryptotile_run_whole(tile, set->encapsulate, 0, 0, &in, out);
}
