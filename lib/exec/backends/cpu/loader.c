// Maps and relocates the x86-64 ELF objects that lowering makes, in the small position-independent code
// model.
#include "exec/backends/cpu/cpu.h"

#include "abi/watch.h"
#include "exec/backends/cpu/announce.h"
#include "support/elf.h"
#include "support/map.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>

enum { PAGE_BYTES = 4096, LARGEST_IMAGE_BYTES = 1 << 30, STUB_BYTES = 8 };

// The compiler's own helpers, which have no names in C11.
void zli_round_even(void) __asm__("roundeven");
void zli_round_even_float(void) __asm__("roundevenf");
void zli_sine_cosine(void) __asm__("sincos");
void zli_sine_cosine_float(void) __asm__("sincosf");
void zli_extend_half(void) __asm__("__extendhfsf2");
void zli_truncate_float(void) __asm__("__truncsfhf2");
void zli_truncate_double(void) __asm__("__truncdfhf2");
void zli_divide_wide(void) __asm__("__divti3");
void zli_divide_wide_unsigned(void) __asm__("__udivti3");
void zli_remainder_wide(void) __asm__("__modti3");
void zli_remainder_wide_unsigned(void) __asm__("__umodti3");

// clang-format off
#define IMPORT(name) {#name, (void (*)(void))(name)}
#define MATHS(name) IMPORT(name), IMPORT(name##f)
static const struct {
    const char *name;
    void (*address)(void);
} imports[] = {
    IMPORT(memcpy), IMPORT(memset), IMPORT(memmove), IMPORT(memcmp), {"bcmp", (void (*)(void))memcmp},
    IMPORT(strlen), IMPORT(zli_watch_begin), IMPORT(zli_watch_event),
    MATHS(fma), MATHS(floor), MATHS(ceil), MATHS(trunc), MATHS(rint), MATHS(nearbyint), MATHS(round),
    MATHS(sqrt), MATHS(sin), MATHS(cos), MATHS(exp2), MATHS(log2), MATHS(tanh),
    MATHS(ldexp), MATHS(frexp), MATHS(fmin), MATHS(fmax),
    {"roundeven", zli_round_even}, {"roundevenf", zli_round_even_float},
    {"sincos", zli_sine_cosine}, {"sincosf", zli_sine_cosine_float},
    {"__extendhfsf2", zli_extend_half}, {"__truncsfhf2", zli_truncate_float}, {"__truncdfhf2", zli_truncate_double},
    {"__divti3", zli_divide_wide}, {"__udivti3", zli_divide_wide_unsigned},
    {"__modti3", zli_remainder_wide}, {"__umodti3", zli_remainder_wide_unsigned},
};
// clang-format on

typedef struct image {
    zli_pages pages;
    zli_map functions; // The names lie in the object.
    zli_announcement announcement;
} image;

// The image has three parts, each on pages of its own. Stubs end the first, and the table of addresses the
// next.
typedef enum part { PART_CODE, PART_CONSTANT, PART_WRITABLE, PART_COUNT, PART_NONE = PART_COUNT } part;

typedef struct loader {
    elf_view elf;
    Elf64_Shdr *sections; // A copy, whose sh_addr is the offset in the image.
    const Elf64_Shdr *symbols;
    size_t symbol_count;
    size_t part_ends[PART_COUNT], stubs, table;
    image *made;
    zl_error **error;
} loader;

static zl_status damaged(const loader *in, const char *what) {
    return zli_fail(in->error, ZL_ERROR_CODE, "the CPU object is damaged: %s", what);
}

static zl_status read_sections(loader *in, const zli_object *object) {
    if (!elf_open(object->data, object->size, &in->elf) || in->elf.header.e_type != ET_REL ||
        in->elf.header.e_machine != EM_X86_64)
        return damaged(in, "it is not a whole, relocatable x86-64 ELF file");
    in->sections = zli_calloc(in->elf.section_count, sizeof *in->sections);
    if (!in->sections) return zli_out_of_memory(in->error);
    for (size_t i = 0; i < in->elf.section_count; i++) {
        in->sections[i] = elf_section(&in->elf, i);
        if (in->sections[i].sh_type == SHT_SYMTAB) in->symbols = &in->sections[i];
    }
    if (!in->symbols) return damaged(in, "it has no symbols");
    in->symbol_count = in->symbols->sh_size / sizeof(Elf64_Sym);
    return ZL_OK;
}

static part part_of(const Elf64_Shdr *section) {
    if (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_X86_64_UNWIND) return PART_NONE;
    if (section->sh_flags & SHF_EXECINSTR) return PART_CODE;
    return section->sh_flags & SHF_WRITE ? PART_WRITABLE : PART_CONSTANT;
}

static zl_status lay_out(loader *in) {
    size_t end = 0;
    for (part each = 0; each < PART_COUNT; each++) {
        for (Elf64_Shdr *section = in->sections; section < in->sections + in->elf.section_count; section++) {
            if (part_of(section) != each) continue;
            uint64_t alignment = zli_max(section->sh_addralign, 1);
            if (alignment > PAGE_BYTES || alignment & (alignment - 1) ||
                section->sh_size > LARGEST_IMAGE_BYTES)
                return damaged(in, "a section's size or alignment is too large");
            section->sh_addr = zli_align(end, alignment);
            end = section->sh_addr + section->sh_size;
        }
        end = zli_align(end, 8);
        if (each == PART_CODE) in->stubs = end;
        if (each == PART_CONSTANT) in->table = end;
        if (each != PART_WRITABLE) end += in->symbol_count * STUB_BYTES;
        end = in->part_ends[each] = zli_align(end, PAGE_BYTES);
    }
    return end && end <= LARGEST_IMAGE_BYTES ? ZL_OK : damaged(in, "it is empty, or too large");
}

static zl_status map_sections(loader *in) {
    if (!zli_pages_map(in->part_ends[PART_WRITABLE], &in->made->pages)) return zli_out_of_memory(in->error);
    char *memory = in->made->pages.start;
    for (const Elf64_Shdr *each = in->sections; each < in->sections + in->elf.section_count; each++)
        if (part_of(each) != PART_NONE && elf_has_content(each))
            memcpy(memory + each->sh_addr, in->elf.bytes + each->sh_offset, each->sh_size);
    return ZL_OK;
}

// libc may lie more than 2 GiB away, so a call goes by a stub that jumps through the table.
static zl_status import(const loader *in, size_t index, const char *name, uint64_t *address) {
    size_t i = 0;
    while (i < ZLI_COUNT(imports) && strcmp(imports[i].name, name) != 0) i++;
    *address = i < ZLI_COUNT(imports) ? (uintptr_t)imports[i].address : zli_context_import(name);
    if (!*address)
        return zli_fail(in->error, ZL_ERROR_UNSUPPORTED,
                        "the CPU object needs %s, which zl does not give to kernels", name);
    char *stub = in->made->pages.start + in->stubs + index * STUB_BYTES;
    int32_t to_table = (int32_t)(in->table - in->stubs - 6);
    stub[0] = '\xff'; // jmp *to_table(%rip)
    stub[1] = '\x25';
    memcpy(stub + 2, &to_table, sizeof to_table);
    return ZL_OK;
}

static Elf64_Sym symbol_at(const loader *in, size_t index) {
    Elf64_Sym symbol = {0};
    elf_entry(&in->elf, in->symbols, index, &symbol, sizeof symbol);
    return symbol;
}

// Every symbol gets its address in the table.
static zl_status resolve(loader *in, size_t index) {
    Elf64_Sym symbol = symbol_at(in, index);
    const char *name = elf_string(&in->elf, in->symbols->sh_link, symbol.st_name);
    uint64_t *address = (uint64_t *)(in->made->pages.start + in->table) + index;
    if (symbol.st_shndx == SHN_UNDEF)
        return strcmp(name, "_GLOBAL_OFFSET_TABLE_") == 0 ? ZL_OK : import(in, index, name, address);
    if (symbol.st_shndx >= in->elf.section_count || part_of(&in->sections[symbol.st_shndx]) == PART_NONE)
        return ZL_OK;
    const Elf64_Shdr *section = &in->sections[symbol.st_shndx];
    if (symbol.st_value > section->sh_size) return damaged(in, "a symbol lies outside its section");
    *address = (uintptr_t)in->made->pages.start + section->sh_addr + symbol.st_value;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return ZL_OK;
    if (!zli_starts_with(name, ZLI_CPU_SYMBOL_PREFIX)) return ZL_OK;
    name += strlen(ZLI_CPU_SYMBOL_PREFIX);
    return zli_map_put(&in->made->functions, name, strlen(name), *address) ? ZL_OK
                                                                           : zli_out_of_memory(in->error);
}

static zl_status relocate(const loader *in, const Elf64_Shdr *section, const Elf64_Rela *each) {
    size_t index = ELF64_R_SYM(each->r_info);
    unsigned type = ELF64_R_TYPE(each->r_info);
    size_t bytes = type == R_X86_64_64 || type == R_X86_64_PC64 ? 8 : 4;
    if (index >= in->symbol_count || !elf_fits(each->r_offset, bytes, section->sh_size))
        return damaged(in, "a relocation lies outside its section");
    char *memory = in->made->pages.start, *place = memory + section->sh_addr + each->r_offset;
    const uint64_t *slot = (const uint64_t *)(memory + in->table) + index;
    uint64_t value = *slot;
    if (!value) return damaged(in, "a relocation names a symbol that has no address");
    switch (type) {
    case R_X86_64_64:
    case R_X86_64_PC64: break;
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
        if (symbol_at(in, index).st_shndx == SHN_UNDEF)
            value = (uintptr_t)memory + in->stubs + index * STUB_BYTES;
        break;
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: value = (uintptr_t)slot; break;
    default:
        return zli_fail(in->error, ZL_ERROR_UNSUPPORTED,
                        "the CPU object has a relocation of type %u, which is not "
                        "for position-independent code of the small model",
                        type);
    }
    value += (uint64_t)each->r_addend - (type == R_X86_64_64 ? 0 : (uintptr_t)place);
    if (bytes == 4 && (int64_t)value != (int32_t)value) return damaged(in, "a relocation is out of reach");
    memcpy(place, &value, bytes);
    return ZL_OK;
}

static zl_status relocate_all(const loader *in) {
    zl_status status = ZL_OK;
    for (const Elf64_Shdr *list = in->sections; list < in->sections + in->elf.section_count; list++) {
        if (list->sh_type != SHT_RELA) continue;
        if (list->sh_info >= in->elf.section_count) return damaged(in, "relocations name no section");
        const Elf64_Shdr *section = &in->sections[list->sh_info];
        Elf64_Rela each;
        if (part_of(section) == PART_NONE) continue;
        for (size_t i = 0; !status && elf_entry(&in->elf, list, i, &each, sizeof each); i++)
            status = relocate(in, section, &each);
    }
    return status;
}

static zl_status protect(const loader *in) {
    char *memory = in->made->pages.start;
    size_t code_end = in->part_ends[PART_CODE];
    if (zli_pages_protect(memory, code_end, ZLI_PAGES_EXECUTE) &&
        zli_pages_protect(memory + code_end, in->part_ends[PART_CONSTANT] - code_end, ZLI_PAGES_READ))
        return ZL_OK;
    return zli_hint(in->error,
                    zli_fail(in->error, ZL_ERROR_DEVICE, "the system refuses to make memory executable"),
                    "allow it for this process: execmem in SELinux, MemoryDenyWriteExecute in systemd");
}

static zl_status announce(const loader *in) {
    uint64_t *addresses = zli_calloc(in->elf.section_count, sizeof *addresses);
    for (size_t i = 0; addresses && i < in->elf.section_count; i++)
        if (part_of(&in->sections[i]) != PART_NONE)
            addresses[i] = (uintptr_t)in->made->pages.start + in->sections[i].sh_addr;
    bool is_done = addresses && zli_announce(&in->elf, addresses, &in->made->announcement);
    free(addresses);
    return is_done ? ZL_OK : zli_out_of_memory(in->error);
}

zl_status zli_cpu_load(zl_device *device, const zli_object *object, void **module, zl_error **error) {
    loader in = {.made = zli_calloc(1, sizeof(image)), .error = error};
    if (!in.made) return zli_out_of_memory(error);
    zl_status status = read_sections(&in, object);
    if (!status) status = lay_out(&in);
    if (!status) status = map_sections(&in);
    for (size_t i = 1; !status && i < in.symbol_count; i++) status = resolve(&in, i);
    if (!status) status = relocate_all(&in);
    if (!status) status = protect(&in);
    if (!status) status = announce(&in);
    free(in.sections);
    if (status)
        zli_cpu_unload(device, in.made);
    else
        *module = in.made;
    return status;
}

void zli_cpu_unload(zl_device *device, void *module) {
    (void)device;
    image *loaded = module;
    zli_retract(&loaded->announcement);
    if (loaded->pages.start && !loaded->announcement.is_profiled) zli_pages_unmap(&loaded->pages);
    zli_map_free(&loaded->functions);
    free(loaded);
}

zl_status zli_cpu_find(zl_device *device, void *module, zli_variant *variant, zl_error **error) {
    (void)device;
    const image *loaded = module;
    const char *name = variant->signature->name;
    const uintptr_t *address = zli_map_find(&loaded->functions, name, strlen(name));
    if (!address)
        return zli_fail(error, ZL_ERROR_CODE, "the CPU object is damaged: it lacks the kernel %s", name);
    variant->function = loaded->pages.start + (*address - (uintptr_t)loaded->pages.start);
    return ZL_OK;
}
