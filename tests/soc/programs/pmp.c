#include "testing.h"

/* The user has the middle KiB, and finds there the address that it is to try. */
static DMA_MEMORY __attribute__((aligned(1024))) uint8_t memory[3072];
#define MIDDLE ((uint8_t *)uncached(memory + 1024))
#define TARGET (*(volatile uint8_t *volatile *)(MIDDLE + 512))

static void load(void) { (void)*TARGET; }
static void store(void) { *TARGET = 1; }
static void store_word(void) { *(volatile uint32_t *)TARGET = 1; }

static void try(const char *name, void (*program)(void), volatile void *address) {
    TARGET = address;
    report_number(name, run_as_user(program, MIDDLE + 256));
}

static void test(void) {
    static const int edges[] = {-1, 0, 1023, 1024};
    GRANT_TO_USER(0, CRYPTOTILE_ADDRESS_ROM, 0x10000, USER_READS | USER_RUNS);
    GRANT_TO_USER(1, MIDDLE, 1024, USER_READS | USER_WRITES);
    GRANT_TO_USER(2, memory + 1024, 1024, USER_READS);
    for (int n = 0; n < 4; n++) {
        MIDDLE[edges[n]] = 0;
        try("loads", load, MIDDLE + edges[n]);
        try("cached loads", load, memory + 1024 + edges[n]);
        try("stores", store, MIDDLE + edges[n]);
        report("stored", MIDDLE + edges[n], 1);
    }
    try("panic", store_word, &cryptotile_management(&tile)->panic);
    report_number("panic", cryptotile_management(&tile)->status & 3);
}
