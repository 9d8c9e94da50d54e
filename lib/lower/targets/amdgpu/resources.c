// Reads a kernel's figures from a code object's metadata note, which is MessagePack.
#include "lower/targets/amdgpu/link.h"
#include "support/elf.h"
#include "support/memory.h"

enum { NOTE_AMDGPU_METADATA = 32 };

typedef struct reader {
    const uint8_t *at, *end;
    bool failed;
} reader;

typedef enum item_kind { ITEM_OTHER, ITEM_NUMBER, ITEM_TEXT, ITEM_ARRAY, ITEM_MAP } item_kind;

typedef struct item {
    item_kind kind;
    uint64_t number; // The value, the text's length, or how many elements or pairs follow.
    const uint8_t *text;
} item;

static const uint8_t *take(reader *in, uint64_t size) {
    if (in->failed || size > (size_t)(in->end - in->at)) {
        in->failed = true;
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

static uint64_t take_big_endian(reader *in, unsigned size) {
    const uint8_t *bytes = take(in, size);
    uint64_t number = 0;
    for (unsigned i = 0; bytes && i < size; i++) number = number << 8 | bytes[i];
    return number;
}

static item take_text(reader *in, uint64_t size) {
    const uint8_t *text = take(in, size);
    return text ? (item){ITEM_TEXT, size, text} : (item){0};
}

static item next(reader *in) {
    unsigned tag = (unsigned)take_big_endian(in, 1);
    if (tag < 0x80) return (item){.kind = ITEM_NUMBER, .number = tag};
    if (tag < 0xa0) return (item){.kind = tag < 0x90 ? ITEM_MAP : ITEM_ARRAY, .number = tag & 15};
    if (tag < 0xc0) return take_text(in, tag & 31);
    if (tag == 0xc2 || tag == 0xc3) return (item){.kind = ITEM_NUMBER, .number = tag & 1};
    if (tag >= 0xcc && tag <= 0xd3) // Unsigned, then signed, of 1, 2, 4 and 8 bytes.
        return (item){.kind = ITEM_NUMBER, .number = take_big_endian(in, 1U << (tag & 3))};
    if (tag >= 0xd9 && tag <= 0xdb) return take_text(in, take_big_endian(in, 1U << (tag - 0xd9)));
    if (tag >= 0xdc && tag <= 0xdf)
        return (item){.kind = tag < 0xde ? ITEM_ARRAY : ITEM_MAP,
                      .number = take_big_endian(in, 2U << (tag & 1))};
    if (tag != 0xc0 && tag < 0xe0) in->failed = true; // The metadata has no floats, blobs or extensions.
    return (item){0};
}

static uint64_t children(item parent) {
    return parent.kind == ITEM_MAP ? 2 * parent.number : parent.kind == ITEM_ARRAY ? parent.number : 0;
}

static void skip_children(reader *in, item parent) {
    for (uint64_t left = children(parent); left && !in->failed; left--) left += children(next(in));
}

static bool is(item text, const char *wanted) {
    return text.kind == ITEM_TEXT && text.number == strlen(wanted) && !memcmp(text.text, wanted, text.number);
}

static bool read_kernel(reader *in, const char *kernel, zli_amdgpu_resources *found) {
    zli_amdgpu_resources figures = {0};
    bool is_wanted = false;
    for (uint64_t left = next(in).number; left && !in->failed; left--) {
        item key = next(in);
        item content = next(in);
        uint32_t number = (uint32_t)content.number;
        skip_children(in, content);
        if (is(key, ".name")) is_wanted = is(content, kernel);
        if (is(key, ".group_segment_fixed_size")) figures.shared_bytes = number;
        if (is(key, ".private_segment_fixed_size")) figures.local_bytes = number;
        if (is(key, ".vgpr_count")) figures.vector_registers = number;
        if (is(key, ".sgpr_count")) figures.scalar_registers = number;
        if (is(key, ".vgpr_spill_count")) figures.vector_spills = number;
        if (is(key, ".sgpr_spill_count")) figures.scalar_spills = number;
        if (is(key, ".uses_dynamic_stack")) figures.has_dynamic_stack = number;
    }
    if (!is_wanted || in->failed) return false;
    *found = figures;
    return true;
}

static bool read_metadata(reader in, const char *kernel, zli_amdgpu_resources *found) {
    for (uint64_t left = next(&in).number; left && !in.failed; left--) {
        bool has_kernels = is(next(&in), "amdhsa.kernels");
        item content = next(&in);
        if (!has_kernels) skip_children(&in, content);
        for (uint64_t i = 0; has_kernels && i < content.number && !in.failed; i++)
            if (read_kernel(&in, kernel, found)) return true;
    }
    return false;
}

static bool read_notes(reader in, const char *kernel, zli_amdgpu_resources *found) {
    for (const uint8_t *start; (start = take(&in, sizeof(Elf64_Nhdr)));) {
        Elf64_Nhdr note;
        memcpy(&note, start, sizeof note);
        take(&in, zli_align(note.n_namesz, 4));
        const uint8_t *content = take(&in, zli_align(note.n_descsz, 4));
        if (content && note.n_type == NOTE_AMDGPU_METADATA &&
            read_metadata((reader){.at = content, .end = content + note.n_descsz}, kernel, found))
            return true;
    }
    return false;
}

bool zli_amdgpu_read_resources(const uint8_t *object, size_t size, const char *kernel,
                               zli_amdgpu_resources *found) {
    elf_view elf;
    if (!elf_open(object, size, &elf)) return false;
    for (size_t i = 0; i < elf.section_count; i++) {
        Elf64_Shdr section = elf_section(&elf, i);
        if (section.sh_type != SHT_NOTE) continue;
        const uint8_t *start = object + section.sh_offset;
        if (read_notes((reader){.at = start, .end = start + section.sh_size}, kernel, found)) return true;
    }
    return false;
}
