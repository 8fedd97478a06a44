/* Three engines at once: by polling, by interrupt, and one after another without DMA. */
#include "testing.h"

static struct cryptotile_job jobs[3];
static volatile uint32_t finished;

uintptr_t on_trap(uint32_t cause, uintptr_t pc) {
    if (cause != TRAP_EXTERNAL) report_number("failed: trap", cause);
    finished |= cryptotile_take_interrupts(&tile);
    return pc;
}

static void report_all(const char *name) {
    report(name, OUT + 4096 - 32, 32 + 16);
    report(name, OUT + 5001, 32);
    report(name, OUT + 6003, 32);
    memset(OUT, 0, 8192);
}

static void test(void) {
    struct cryptotile_buffer gcm_in[] = {
        {TEXT, 12}, {TEXT, 5 | CRYPTOTILE_MORE}, {TEXT + 5, 6}, {TEXT, 4096}};
    struct cryptotile_buffer outs[] = {{OUT, 4096 + 16}, {OUT + 5001, 32}, {OUT + 6003, 32}};
    cryptotile_handle key = key_of(CRYPTOTILE_KIND_AES, 16);
    jobs[0] = (struct cryptotile_job){CRYPTOTILE_AES_GCM_ENCRYPT, gcm_in, outs, key, .length = 16};
    jobs[1] = (struct cryptotile_job){CRYPTOTILE_SHA256, gcm_in + 3, outs + 1, .length = 0};
    jobs[2] = (struct cryptotile_job){CRYPTOTILE_SHA3_256, gcm_in + 3, outs + 2, .length = 0};

    uint32_t started = cycle_count();
    for (int n = 0; n < 3; n++) OK(cryptotile_run(&tile, &jobs[n]));
    report_number("cycles in turn", cycle_count() - started);
    report_all("in turn");

    started = cycle_count();
    for (int n = 0; n < 3; n++) OK(cryptotile_start(&tile, &jobs[n]));
    int again = cryptotile_start(&tile, &jobs[1]);
    for (int n = 0; n < 3; n++) OK(cryptotile_finish(&tile, &jobs[n]));
    report_number("cycles at once", cycle_count() - started);
    report_number("started twice", again);
    report_all("polled");

    cryptotile_take_interrupts(&tile);
    tile.registers->enabled = 7;
    enable_interrupts(1 << CRYPTOTILE_IRQ_TILE);
    for (int n = 0; n < 3; n++) OK(cryptotile_start(&tile, &jobs[n]));
    while (finished != 7) continue;
    tile.registers->enabled = 0;
    report_all("interrupted");

    for (int n = 0; n < 3; n++) OK(cryptotile_run_direct(&tile, &jobs[n]));
    report_all("direct");

    /* DMA cannot reach the ROM or write to cached memory, but a direct job can. */
    uint8_t digest[32];
    struct cryptotile_buffer abc = {"abc", 3}, to_stack = {digest, 32};
    struct cryptotile_job job = {CRYPTOTILE_SHA256, &abc, &to_stack, .length = 0};
    report_number("from ROM by DMA", cryptotile_run(&tile, &job));
    OK(cryptotile_run_direct(&tile, &job));
    report("from ROM", digest, 32);

    struct cryptotile_buffer forged[] = {{TEXT, 12}, {TEXT, 0}, {TEXT, 48}, {TEXT, 16}};
    job = (struct cryptotile_job){CRYPTOTILE_AES_GCM_DECRYPT, forged, outs, key, .length = 16};
    report_number("forged", cryptotile_run_direct(&tile, &job));
    report("released", OUT, 48);
    OK(cryptotile_erase(&tile, key));
}
