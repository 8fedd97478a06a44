/* Each call of the management unit. They report their own refusals, though the CPU ignores those.
 */
#include "testing.h"

#define EXPECT(call, code) OK((call) != (int)CRYPTOTILE_##code)

static int hash(void) { return cryptotile_hash(&tile, OUT, 32, CRYPTOTILE_SHA256, TEXT, 3); }

static void test(void) {
    struct cryptotile user;
    cryptotile_attach(&user, CRYPTOTILE_ADDRESS_TILE_AS_USER);
    EXPECT(cryptotile_enable(&user, CRYPTOTILE_ENGINE_AES, 0), FORBIDDEN);
    EXPECT(cryptotile_hand_over(&user, CRYPTOTILE_VAULT, CRYPTOTILE_PRIVILEGE_USER), FORBIDDEN);
    EXPECT(cryptotile_hash(&user, OUT, 32, CRYPTOTILE_SHA256, TEXT, 3), BUSY);
    EXPECT(cryptotile_erase(&user, 1), NOT_OWNER);
    EXPECT(cryptotile_panic(&user, 1), FORBIDDEN);

    OK(cryptotile_allow(&tile, CRYPTOTILE_SHA256, 0));
    EXPECT(hash(), FORBIDDEN);
    OK(cryptotile_seal_settings(&tile, 77));
    EXPECT(cryptotile_allow(&tile, CRYPTOTILE_SHA256, 1), SEALED);
    EXPECT(cryptotile_unseal_settings(&tile, 78), SEALED);
    OK(cryptotile_unseal_settings(&tile, 77));
    OK(cryptotile_allow(&tile, CRYPTOTILE_SHA256, 1));
    OK(cryptotile_forbid_debug(&tile));
    OK(cryptotile_set_panic_erases(&tile, CRYPTOTILE_MANAGEMENT_PANIC_ERASES_FULL_SEALED));
    EXPECT(cryptotile_set_panic_erases(&tile, 0), FORBIDDEN);

    cryptotile_handle key = key_of(CRYPTOTILE_KIND_AES, 16);
    OK(cryptotile_seal_key(&tile, key));
    EXPECT(cryptotile_erase(&tile, key), SEALED);
    OK(cryptotile_panic(&tile, 0));
    EXPECT(hash(), PANIC);
    OK(cryptotile_recover(&tile));
    OK(hash());
    report_number("kept", tile.registers->live);
    struct cryptotile_window odd = {1, 256, 0, 1, 1}, shut = {0, 0, 0, 0, 0};
    EXPECT(cryptotile_set_window(&tile, 0, &odd), BAD_ARGUMENT);
    OK(cryptotile_set_window(&tile, 0, &shut));
    EXPECT(hash(), OUTSIDE_WINDOW);
    OK(cryptotile_panic(&tile, 1));
    EXPECT(cryptotile_recover(&tile), PANIC);

    for (struct cryptotile_error entry; !cryptotile_take_error(&tile, &entry) && entry.code;) {
        report("log", &entry.code, 1);
    }
}
