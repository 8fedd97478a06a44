#include "baseline.h"

#include "runtime.h"

enum { LONGEST_KEY = 3168 }; /* ML-KEM's output, after which the reply has room to spare. */

static size_t work(const struct baseline_job *job) {
    if (job->algorithm < CRYPTOTILE_BASELINE_SHA256) return baseline_aes(job);
    if (job->algorithm < CRYPTOTILE_BASELINE_ECDH) return baseline_hash(job);
    if (job->algorithm < CRYPTOTILE_BASELINE_MLKEM_KEYGEN) {
        return CRYPTOTILE_HAS_CURVES ? baseline_curve(job) : 0;
    }
    return CRYPTOTILE_HAS_MLKEM ? baseline_mlkem(job) : 0;
}

int baseline(const struct cryptotile *tile, struct reply *reply, const struct frame_software *body,
             struct rest rest) {
    struct baseline_job job = {body->algorithm, body->variant, .out = reply->bytes, .tile = tile};
    job.scratch = (void *)freshly_cached(reply->bytes + LONGEST_KEY);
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
    reply->header.produced = work(&job);
    reply->header.cycles = cycle_count() - started;
    return reply->header.produced ? CRYPTOTILE_OK : CRYPTOTILE_BAD_REQUEST;
}
