#include "code/chips.h"

#include "support/memory.h"

#include <string.h>

const zli_chip zli_chips[] = {
#define CHIP(name, lds, granule, vgprs, getpc, matrix, id, features, ...)                                    \
    {#name, lds, granule, vgprs, getpc, CHIP_##matrix, CHIP_##id, features, {__VA_ARGS__}, NULL},
#define GENERIC(name, lds, granule, vgprs, getpc, matrix, id, features, members)                             \
    {#name, lds, granule, vgprs, getpc, CHIP_##matrix, CHIP_##id, features, {NO_IDS}, members},
#include "code/chips.def"
#undef GENERIC
#undef CHIP
};
const size_t zli_chip_count = ZLI_COUNT(zli_chips);

// Code that states no settings loads under all of them, so they need only be well formed.
static bool are_settings(const char *text) {
    for (size_t length; *text; text += 1 + length) {
        length = strcspn(text + 1, ":");
        if (length < 2 || !strchr("+-", text[length])) return false;
    }
    return true;
}

const zli_chip *zli_chip_named(const char *name) {
    size_t length = strcspn(name, ":");
    if (!are_settings(name + length)) return NULL;
    for (const zli_chip *chip = zli_chips; chip < zli_chips + zli_chip_count; chip++)
        if (strlen(chip->name) == length && strncmp(chip->name, name, length) == 0) return chip;
    return NULL;
}

static bool starts_with_one_of(const char *name, const char *words) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strncmp(name, words, length) == 0) return true;
    }
    return false;
}

const zli_chip *zli_generic_chip_for(const char *name) {
    for (const zli_chip *chip = zli_chips; chip < zli_chips + zli_chip_count; chip++)
        if (chip->members && starts_with_one_of(name, chip->members)) return chip;
    return NULL;
}

const zli_chip *zli_nearest_chip(const char *name) {
    const zli_chip *own = zli_chip_named(name);
    return own ? own : zli_generic_chip_for(name);
}

const zli_chip *zli_chip_with_pci_id(unsigned id) {
    for (const zli_chip *chip = zli_chips; chip < zli_chips + zli_chip_count; chip++)
        for (size_t i = 0; i < ZLI_COUNT(chip->pci_ids) && chip->pci_ids[i].first; i++)
            if (id >= chip->pci_ids[i].first && id <= chip->pci_ids[i].last) return chip;
    return NULL;
}

// A wave is given whole granules of registers. On no chip is one more than a 64th of the file.
uint32_t zli_chip_resident_waves(const zli_chip *chip, uint32_t wave_size, uint32_t registers) {
    uint32_t all = zli_chip_registers(chip, wave_size), granule = all / 64;
    return all / ((registers + granule - 1) / granule * granule);
}
