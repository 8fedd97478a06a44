#include "baseline.h"

#include "cryptotile.h"
#include "runtime.h"

int baseline(struct reply *reply, const struct frame_software *body, struct rest rest) {
    struct baseline_job job = {body->algorithm, body->decrypt, .out = reply->bytes};
    struct bytes *parts[] = {&job.key, &job.iv, &job.aad};
    const uint32_t sizes[] = {body->key_size, body->iv_size, body->aad_size};
    if (rest.size + 64 > sizeof reply->bytes) return CRYPTOTILE_BAD_REQUEST;
    job.text = (struct bytes){freshly_cached(rest.bytes), rest.size};
    for (int n = 0; n < 3; n++) {
        if (sizes[n] > job.text.size) return CRYPTOTILE_BAD_REQUEST;
        *parts[n] = (struct bytes){job.text.at, sizes[n]};
        job.text = (struct bytes){job.text.at + sizes[n], job.text.size - sizes[n]};
    }
    int is_aes = job.algorithm < CRYPTOTILE_BASELINE_SHA256;
    if (is_aes && !baseline_aes_prepare(&job)) return CRYPTOTILE_BAD_REQUEST;
    uint32_t started = cycle_count();
    reply->header.produced = is_aes ? baseline_aes(&job) : baseline_hash(&job);
    reply->header.cycles = cycle_count() - started;
    return reply->header.produced ? CRYPTOTILE_OK : CRYPTOTILE_BAD_REQUEST;
}
