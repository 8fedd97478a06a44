/* The cryptotile C library. It needs no heap and no other library.
 *
 * Every call returns CRYPTOTILE_OK or an error from cryptotile_hardware.h. Inputs must be in
 * memory that the tile's DMA can read. Outputs must be where the CPU does not cache. */
#ifndef CRYPTOTILE_H
#define CRYPTOTILE_H

#include <stddef.h>
#include <stdint.h>

#include "cryptotile_hardware.h"

#define CRYPTOTILE_CHECKED __attribute__((warn_unused_result))

typedef uint32_t cryptotile_handle; /* Names a key or a context. Zero names none. */

struct cryptotile {
    struct cryptotile_tile_registers *registers;
    uint32_t engines[CRYPTOTILE_MAX_SOCKETS + 1]; /* By socket; then zero. */
};

/* Finds the tile's engines. They are off after a reset. */
void cryptotile_attach(struct cryptotile *tile, uintptr_t base);

/* The same, and turns them on if all are off and the caller may. */
void cryptotile_open(struct cryptotile *tile, uintptr_t base);

static inline struct cryptotile_management_registers *
cryptotile_management(const struct cryptotile *tile) {
    return (void *)((uintptr_t)tile->registers + CRYPTOTILE_MANAGEMENT_OFFSET);
}

/* Returns the registers of an engine's socket, or NULL. */
struct cryptotile_socket_registers *cryptotile_socket(const struct cryptotile *tile,
                                                      uint32_t engine);

void cryptotile_wipe(void *bytes, size_t size);

/* Keys */

struct cryptotile_key_spec {
    uint32_t kind, uses, length;
};

/* `child` says what the key derives. It is NULL unless `uses` is CRYPTOTILE_USE_DERIVE. */
CRYPTOTILE_CHECKED int cryptotile_import_key(const struct cryptotile *tile, cryptotile_handle *key,
                                             const struct cryptotile_key_spec *spec,
                                             const struct cryptotile_key_spec *child,
                                             const uint8_t *bytes);

/* The same from the DRBG, so that the key is never outside the vault. */
CRYPTOTILE_CHECKED int cryptotile_generate_key(const struct cryptotile *tile,
                                               cryptotile_handle *key,
                                               const struct cryptotile_key_spec *spec,
                                               const struct cryptotile_key_spec *child);

/* Describes the key that the next job makes, for an operation that leaves that to software. */
CRYPTOTILE_CHECKED int cryptotile_choose_key(const struct cryptotile *tile,
                                             const struct cryptotile_operation *operation,
                                             const struct cryptotile_key_spec *spec,
                                             const struct cryptotile_key_spec *child);

/* From now until a reset, only a panic can erase the key. */
CRYPTOTILE_CHECKED int cryptotile_seal_key(const struct cryptotile *tile, cryptotile_handle key);

/* These return once the vault and all idle engines have forgotten what was erased. The second
 * passes over sealed keys. */
CRYPTOTILE_CHECKED int cryptotile_erase(const struct cryptotile *tile, cryptotile_handle handle);
CRYPTOTILE_CHECKED int cryptotile_erase_slots(const struct cryptotile *tile, uint32_t slot_mask);

/* A wrapped key is an IV, the label, the encrypted key and a tag. Only a tile with a root of trust
 * has these two calls, and its boot ROM makes the `wrapping_key`. Sealed keys cannot be wrapped. */
#define CRYPTOTILE_WRAP_OVERHEAD                                                                   \
    (CRYPTOTILE_WRAP_IV_SIZE + CRYPTOTILE_WRAP_LABEL_SIZE + CRYPTOTILE_WRAP_TAG_SIZE)

/* `*size` is the room at `wrapped` before, and the bytes written after. */
CRYPTOTILE_CHECKED int cryptotile_wrap(const struct cryptotile *tile, uint8_t *wrapped,
                                       size_t *size, cryptotile_handle wrapping_key,
                                       cryptotile_handle key);
CRYPTOTILE_CHECKED int cryptotile_unwrap(const struct cryptotile *tile, cryptotile_handle *key,
                                         cryptotile_handle wrapping_key, const uint8_t *wrapped,
                                         size_t size);

/* Random numbers. Both calls wait for the start-up test. */

CRYPTOTILE_CHECKED int cryptotile_random(const struct cryptotile *tile, uint8_t *out, size_t size);

/* One output gives away all others: never for keys, nonces or masks. */
CRYPTOTILE_CHECKED int cryptotile_insecure_random(const struct cryptotile *tile, uint32_t *word);

/* Settings. They need the supervisor, and fail with CRYPTOTILE_SEALED while they are sealed.
 * `engine` is a CRYPTOTILE_ENGINE_ name, and may be in the middle of a job. */

struct cryptotile_clock {
    uint32_t divisor; /* 1, 2, 4 or 8. */
    uint32_t skip;    /* One cycle in 2, 4, 8, 16 or 32 on average, or 0 for none. */
    uint32_t second_source;
};

CRYPTOTILE_CHECKED int cryptotile_set_clock(const struct cryptotile *tile, uint32_t engine,
                                            const struct cryptotile_clock *clock);

/* Disabling an engine zeroises it and stops its clock. Its jobs then fail. */
CRYPTOTILE_CHECKED int cryptotile_enable(const struct cryptotile *tile, uint32_t engine,
                                         int enabled);

/* Jobs of an operation that is not allowed fail with CRYPTOTILE_FORBIDDEN. */
CRYPTOTILE_CHECKED int cryptotile_allow(const struct cryptotile *tile,
                                        const struct cryptotile_operation *operation, int allowed);

struct cryptotile_window {
    uint32_t start, size; /* Multiples of CRYPTOTILE_PAGE_SIZE. No size shuts the window. */
    uint32_t privilege;   /* The least whose jobs may use it. */
    int read, write;
};

/* DMA stays within its CRYPTOTILE_WINDOWS. After a reset window 0 gives the supervisor everything,
 * and the others are shut. */
CRYPTOTILE_CHECKED int cryptotile_set_window(const struct cryptotile *tile, uint32_t number,
                                             const struct cryptotile_window *window);

/* Each of these two can be set once between resets. `erases` is the sum of some
 * CRYPTOTILE_MANAGEMENT_PANIC_ERASES_ masks. */
CRYPTOTILE_CHECKED int cryptotile_forbid_debug(const struct cryptotile *tile);
CRYPTOTILE_CHECKED int cryptotile_set_panic_erases(const struct cryptotile *tile, uint32_t erases);

/* Choose the value at random. After four wrong ones, the settings stay sealed until a reset. */
CRYPTOTILE_CHECKED int cryptotile_seal_settings(const struct cryptotile *tile,
                                                uint32_t unseal_value);
CRYPTOTILE_CHECKED int cryptotile_unseal_settings(const struct cryptotile *tile,
                                                  uint32_t unseal_value);

/* Privilege, panic and errors */

#define CRYPTOTILE_VAULT 0

/* Makes a CRYPTOTILE_PRIVILEGE_ the only one that may use an engine, or with CRYPTOTILE_VAULT the
 * key calls. The supervisor holds all after a reset. To others an engine is CRYPTOTILE_BUSY. */
CRYPTOTILE_CHECKED int cryptotile_hand_over(const struct cryptotile *tile, uint32_t engine,
                                            uint32_t privilege);

/* Stops all jobs, flushes all data and erases keys as set. A full panic lasts until a reset, and a
 * partial one until cryptotile_recover, which counts as a setting. */
CRYPTOTILE_CHECKED int cryptotile_panic(const struct cryptotile *tile, int full);
CRYPTOTILE_CHECKED int cryptotile_recover(const struct cryptotile *tile);

struct cryptotile_error {
    uint32_t code; /* Zero if the log is empty. */
    uint32_t privilege, offset, lost;
};

/* Takes the oldest entry of the error log. */
CRYPTOTILE_CHECKED int cryptotile_take_error(const struct cryptotile *tile,
                                             struct cryptotile_error *error);

/* Jobs: the one path to every engine */

/* A length is at most CRYPTOTILE_BUFFER_LIMIT. Add CRYPTOTILE_MORE if the next buffer continues this
 * one, or CRYPTOTILE_PAUSE to suspend the job after it. */
struct cryptotile_buffer {
    const void *address;
    uint32_t length;
} __attribute__((aligned(8)));

#define CRYPTOTILE_RESUME CRYPTOTILE_SOCKET_START_RESUME
#define CRYPTOTILE_PLAIN_CONTEXT CRYPTOTILE_SOCKET_START_PLAIN_CONTEXT

struct cryptotile_job {
    const struct cryptotile_operation *operation;
    const struct cryptotile_buffer *sources;      /* The operation's segments, in order. */
    const struct cryptotile_buffer *destinations; /* All output, end to end. NULL for none. */
    cryptotile_handle key, key2;
    uint32_t length; /* Of the tag or output, where there is a choice. */
    uint32_t flags;
    /* To resume: the segment that was paused, and its context if that is in the vault. A plain
     * context comes after the output of a paused job, and before the sources of the next. */
    uint32_t segment;
    cryptotile_handle context;
    /* Results */
    uint32_t produced;
    cryptotile_handle made; /* A new key, or the context of a paused job. */
};

/* On failure all output is wiped. Jobs on different engines may overlap: start them, then finish
 * each, at any time or after its interrupt. */
CRYPTOTILE_CHECKED int cryptotile_run(const struct cryptotile *tile, struct cryptotile_job *job);
CRYPTOTILE_CHECKED int cryptotile_start(const struct cryptotile *tile,
                                        const struct cryptotile_job *job);
CRYPTOTILE_CHECKED int cryptotile_finish(const struct cryptotile *tile, struct cryptotile_job *job);

/* The same without DMA, through registers: slower, but the buffers may be anywhere. */
CRYPTOTILE_CHECKED int cryptotile_run_direct(const struct cryptotile *tile,
                                             struct cryptotile_job *job);

/* Returns the bits of the `pending` register that are set, and clears them. */
uint32_t cryptotile_take_interrupts(const struct cryptotile *tile);

/* Whole messages */

/* For SHA-2, SHA-3 and SHAKE, and for CRYPTOTILE_KECCAK_F1600 on 200 bytes. */
CRYPTOTILE_CHECKED int cryptotile_hash(const struct cryptotile *tile, uint8_t *digest,
                                       size_t digest_size,
                                       const struct cryptotile_operation *operation,
                                       const uint8_t *text, size_t size);

/* For ECB, `iv` is NULL. */
CRYPTOTILE_CHECKED int cryptotile_cipher(const struct cryptotile *tile, uint8_t *out,
                                         const struct cryptotile_operation *operation,
                                         cryptotile_handle key, const uint8_t iv[16],
                                         const uint8_t *text, size_t size);

struct cryptotile_aead {
    const struct cryptotile_operation *operation; /* GCM or CCM, in the right direction. */
    cryptotile_handle key;
    const uint8_t *iv;
    size_t iv_size;
    const uint8_t *aad;
    size_t aad_size, tag_size;
};

CRYPTOTILE_CHECKED int cryptotile_seal(const struct cryptotile *tile, uint8_t *ciphertext,
                                       uint8_t *tag, const struct cryptotile_aead *aead,
                                       const uint8_t *plaintext, size_t size);
CRYPTOTILE_CHECKED int cryptotile_unseal(const struct cryptotile *tile, uint8_t *plaintext,
                                         const struct cryptotile_aead *aead,
                                         const uint8_t *ciphertext, size_t size,
                                         const uint8_t *tag);

/* For CMAC, HMAC, and KMAC without a customisation string. */
CRYPTOTILE_CHECKED int cryptotile_mac(const struct cryptotile *tile, uint8_t *tag, size_t tag_size,
                                      const struct cryptotile_operation *operation,
                                      cryptotile_handle key, const uint8_t *text, size_t size);
CRYPTOTILE_CHECKED int cryptotile_verify_mac(const struct cryptotile *tile,
                                             const struct cryptotile_operation *operation,
                                             cryptotile_handle key, const uint8_t *text,
                                             size_t size, const uint8_t *tag, size_t tag_size);

/* For HKDF. The child's kind, uses and length were fixed when `key` was made. */
CRYPTOTILE_CHECKED int cryptotile_derive(const struct cryptotile *tile, cryptotile_handle *child,
                                         const struct cryptotile_operation *operation,
                                         cryptotile_handle key, const uint8_t *salt,
                                         size_t salt_size, const uint8_t *info, size_t info_size);

/* Curves and ML-KEM. A family, such as CRYPTOTILE_P256 or CRYPTOTILE_MLKEM768, gives the sizes.
 * Points are SEC 1, and may come compressed. A signature is r, then s, each of `private_size`. */

/* `uses` is CRYPTOTILE_USE_SIGN, _DECRYPT for cryptotile_exchange, both, or _DERIVE with `child`.
 */
CRYPTOTILE_CHECKED int cryptotile_generate_pair(const struct cryptotile *tile,
                                                cryptotile_handle *key, uint8_t *public_key,
                                                const struct cryptotile_family *family,
                                                uint32_t uses,
                                                const struct cryptotile_key_spec *child);
CRYPTOTILE_CHECKED int cryptotile_public_key(const struct cryptotile *tile, uint8_t *public_key,
                                             const struct cryptotile_family *family,
                                             cryptotile_handle key);

CRYPTOTILE_CHECKED int cryptotile_sign(const struct cryptotile *tile, uint8_t *signature,
                                       const struct cryptotile_family *curve, cryptotile_handle key,
                                       const uint8_t *digest, size_t digest_size);
CRYPTOTILE_CHECKED int cryptotile_verify(const struct cryptotile *tile,
                                         const struct cryptotile_family *curve,
                                         const uint8_t *point, size_t point_size,
                                         const uint8_t *digest, size_t digest_size,
                                         const uint8_t *signature);

/* ECDH with the point, or decapsulation of the ciphertext, that is `given`. The second call leaves
 * the secret in the vault, as an HKDF key. */
CRYPTOTILE_CHECKED int cryptotile_exchange(const struct cryptotile *tile, uint8_t *secret,
                                           const struct cryptotile_family *family,
                                           cryptotile_handle key, const uint8_t *given,
                                           size_t size);
CRYPTOTILE_CHECKED int cryptotile_agree(const struct cryptotile *tile, cryptotile_handle *secret,
                                        const struct cryptotile_family *family,
                                        cryptotile_handle key, const uint8_t *given, size_t size);

CRYPTOTILE_CHECKED int cryptotile_encapsulate(const struct cryptotile *tile, uint8_t *ciphertext,
                                              uint8_t secret[32],
                                              const struct cryptotile_family *set,
                                              const uint8_t *public_key);

/* ECIES. A message is a point of the curve's `public_size`, the ciphertext and a tag. */
#define CRYPTOTILE_ECIES_TAG_SIZE 32

struct cryptotile_ecies {
    const struct cryptotile_family *curve;
    const uint8_t *info;
    size_t info_size;
};

CRYPTOTILE_CHECKED int cryptotile_ecies_encrypt(const struct cryptotile *tile, uint8_t *message,
                                                const struct cryptotile_ecies *ecies,
                                                const uint8_t *point, size_t point_size,
                                                const uint8_t *text, size_t size);

/* `key` has CRYPTOTILE_USE_DERIVE. `*text_size` is the room before, and the bytes written after. */
CRYPTOTILE_CHECKED int cryptotile_ecies_decrypt(const struct cryptotile *tile, uint8_t *text,
                                                size_t *text_size,
                                                const struct cryptotile_ecies *ecies,
                                                cryptotile_handle key, const uint8_t *message,
                                                size_t size);

/* Messages in pieces of any size, interleaved with any other work */

#define CRYPTOTILE_STREAM_SLACK (2 * CRYPTOTILE_GRANULE_LIMIT + 64)

/* Like an output, it must be where the CPU does not cache. */
struct cryptotile_stream {
    struct cryptotile_job job;
    uint32_t segment, context_size, side, held_size, most_held, held_lengths[7];
    uint8_t held[2][CRYPTOTILE_STREAM_SLACK], context[CRYPTOTILE_CONTEXT_LIMIT];
};

void cryptotile_stream_begin(struct cryptotile_stream *stream,
                             const struct cryptotile_operation *operation, cryptotile_handle key,
                             uint32_t length);

/* Adds to segment number `segment`, which ends all earlier ones. `*out_size` is the room at `out`
 * before, and the bytes written after: at most `size` + CRYPTOTILE_STREAM_SLACK. Plaintext is not
 * to be used until cryptotile_stream_finish accepts its tag. After an error the stream is over. */
CRYPTOTILE_CHECKED int cryptotile_stream_update(const struct cryptotile *tile,
                                                struct cryptotile_stream *stream, uint8_t *out,
                                                size_t *out_size, uint32_t segment,
                                                const uint8_t *bytes, size_t size);
CRYPTOTILE_CHECKED int cryptotile_stream_finish(const struct cryptotile *tile,
                                                struct cryptotile_stream *stream, uint8_t *out,
                                                size_t *out_size);

/* Drops an unfinished stream, and frees its slot. */
CRYPTOTILE_CHECKED int cryptotile_stream_abandon(const struct cryptotile *tile,
                                                 struct cryptotile_stream *stream);

#endif
