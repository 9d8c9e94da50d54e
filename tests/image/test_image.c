// Reading fat binaries, ELF files and archives that are built here byte by byte, whole and damaged.
#include "zl/image.h"

#include <elf.h>
#include <lz4.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include <cmocka.h>

enum { PTX = 1, CUBIN = 2, PLAIN = 0, LZ4 = 0x2000, ZSTD = 0x8000 };

typedef struct bytes {
    char data[4096];
    size_t size;
} bytes;

typedef struct entry {
    uint16_t kind;
    uint32_t architecture;
    uint64_t flags;
    const char *body;
} entry;

static void add(bytes *to, const void *data, size_t size) {
    assert_true(size <= sizeof to->data - to->size);
    memcpy(to->data + to->size, data, size);
    to->size += size;
}

static void add_entry(bytes *to, entry from) {
    char text[512], packed[512] = "";
    int size = 1 + snprintf(text, sizeof text, ".version 7.0\n.target sm_%u\n.address_size 64\n%s",
                            from.architecture, from.body ? from.body : ".visible .entry k() { ret; }");
    size_t packed_size = (size_t)size;
    if (from.flags == PLAIN) memcpy(packed, text, packed_size);
    if (from.flags == LZ4) packed_size = (size_t)LZ4_compress_default(text, packed, size, sizeof packed);
    if (from.flags == ZSTD) packed_size = ZSTD_compress(packed, sizeof packed, text, (size_t)size, 1);
    uint64_t header[8] = {from.kind | 64ULL << 32,           (packed_size + 7) / 8 * 8, packed_size,
                          (uint64_t)from.architecture << 32, [5] = from.flags,          [7] = (uint64_t)size};
    add(to, header, sizeof header);
    add(to, packed, header[1]);
}

// The entries end with one of kind 0.
static bytes container(const entry *entries) {
    bytes body = {0}, whole = {0};
    for (; entries->kind; entries++) add_entry(&body, *entries);
    add(&whole, (uint64_t[]){0x00100001ba55ed50, body.size}, 16);
    add(&whole, body.data, body.size);
    return whole;
}

static bytes object(const char *section, bytes contents) {
    char names[32] = "";
    snprintf(names + 1, sizeof names - 1, "%s", section);
    Elf64_Ehdr header = {{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
                         ET_REL,
                         .e_shoff = sizeof header,
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = 3,
                         .e_shstrndx = 1};
    size_t names_at = sizeof header + 3 * sizeof(Elf64_Shdr);
    Elf64_Shdr sections[3] = {
        [1] = {0, SHT_STRTAB, .sh_offset = names_at, .sh_size = sizeof names},
        {1, SHT_PROGBITS, .sh_offset = names_at + sizeof names, .sh_size = contents.size}};
    bytes file = {0};
    add(&file, &header, sizeof header);
    add(&file, sections, sizeof sections);
    add(&file, names, sizeof names);
    add(&file, contents.data, contents.size);
    return file;
}

static void add_member(bytes *archive, bytes member) {
    char header[80];
    if (!archive->size) add(archive, "!<arch>\n", 8);
    add(archive, header, (size_t)snprintf(header, sizeof header, "%-48s%-10zu`\n", "member/", member.size));
    add(archive, member.data, member.size + member.size % 2);
}

#define CALLER ".extern .func f();\n.visible .entry calls() { call f; ret; }"
#define CALLEE ".visible .func f() { ret; }"
#define ONE(...) container((entry[]){{__VA_ARGS__}, {0}})

// Two files that each have the kernel k, and two that were compiled with -rdc.
static bytes library(void) {
    bytes archive = {0};
    add_member(&archive, (bytes){"odd", 3});
    add_member(&archive, object(".nv_fatbin", ONE(PTX, 80, LZ4, NULL)));
    add_member(&archive, object("__nv_relfatbin", ONE(PTX, 80, ZSTD, CALLER)));
    add_member(&archive, object(".nv_fatbin", ONE(PTX, 80, PLAIN, NULL)));
    add_member(&archive, object("__nv_relfatbin", ONE(PTX, 80, PLAIN, CALLEE)));
    return archive;
}

static zl_image *open_image(bytes file) {
    zl_image *image = NULL;
    assert_true(zl_is_image(file.data, file.size));
    assert_int_equal(zl_image_open(file.data, file.size, NULL, &image, NULL), ZL_OK);
    return image;
}

static zl_module_info describe_and_free(zl_module *module) {
    zl_module_info info = *zl_module_describe(module);
    zl_module_free(module);
    return info;
}

typedef struct choice {
    uint32_t architecture;
    entry entries[4];
} choice;

static void chooses(void **state) {
    const choice *row = *state;
    zl_image *image = open_image(container(row->entries));
    zl_module *module = NULL;
    assert_int_equal(zl_image_module(image, 0, &module, NULL), ZL_OK);
    assert_int_equal(describe_and_free(module).ptx_architecture, row->architecture);
    zl_image_free(image);
}

static void links_what_belongs_together(void **state) {
    (void)state;
    zl_image *image = open_image(library());
    zl_module *module = NULL;
    assert_int_equal(zl_image_describe(image)->module_count, 3);
    assert_int_equal(zl_image_module(image, 2, &module, NULL), ZL_OK);
    assert_int_equal(describe_and_free(module).function_count, 2);
    assert_int_equal(zl_image_module(image, 3, &module, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_image_link(image, &module, NULL), ZL_OK);
    assert_int_equal(describe_and_free(module).function_count, 3);
    zl_image_free(image);
}

static void follows_a_wrapper(void **state) {
    (void)state;
    bytes linked = ONE(CUBIN, 80, PLAIN, NULL), caller = ONE(PTX, 80, ZSTD, CALLER),
          callee = ONE(PTX, 80, LZ4, CALLEE);
    struct {
        uint32_t magic, version;
        const void *container, *parts;
    } wrapper = {0x466243b1, 2, linked.data, (const void *[]){caller.data, callee.data, NULL}};
    zl_image *image = NULL;
    zl_module *module = NULL;
    assert_int_equal(zl_image_open_loaded(&wrapper, NULL, &image, NULL), ZL_OK);
    assert_int_equal(zl_image_link(image, &module, NULL), ZL_OK);
    assert_int_equal(describe_and_free(module).function_count, 2);
    zl_image_free(image);
    assert_int_equal(zl_image_open(&wrapper, sizeof wrapper, NULL, &image, NULL), ZL_ERROR_CODE);
}

static void refuses(bytes file, zl_status status, const char *words) {
    zl_image *image = open_image(file);
    zl_module *module = NULL;
    zl_error *error = NULL;
    assert_int_equal(zl_image_link(image, &module, &error), status);
    assert_non_null(strstr(zl_error_text(error), words));
    zl_error_free(error);
    zl_image_free(image);
}

static void says_what_is_wrong(void **state) {
    (void)state;
    refuses(ONE(CUBIN, 80, PLAIN, NULL), ZL_ERROR_TARGET, "-gencode arch=compute_80,code=compute_80");
    refuses(object(".text", (bytes){0}), ZL_ERROR_TARGET, "holds no CUDA code");
    refuses(ONE(PTX, 80, ZSTD, "what"), ZL_ERROR_PTX, "<binary>(1.sm_80.ptx):4:1");
    bytes file = ONE(PTX, 80, ZSTD, NULL);
    file.data[16 + 56]++;
    refuses(file, ZL_ERROR_CODE, "cannot be unpacked");
    file.data[16 + 60]++;
    refuses(file, ZL_ERROR_LIMIT, "the limit is");
}

// The copy has the exact size, so that a sanitizer sees any read past it.
static zl_status read_exactly(const bytes *file, size_t size) {
    char *copy = malloc(size);
    assert_non_null(copy);
    memcpy(copy, file->data, size);
    zl_image *image = NULL;
    zl_module *module = NULL;
    zl_status status = zl_image_open(copy, size, NULL, &image, NULL);
    free(copy);
    if (!status) status = zl_image_link(image, &module, NULL);
    assert_true((status == ZL_OK) == (module != NULL));
    zl_module_free(module);
    zl_image_free(image);
    return status;
}

static void survives_damage(void **state) {
    (void)state;
    bytes file = object(".nv_fatbin", ONE(PTX, 80, LZ4, NULL));
    for (size_t size = 1; size < file.size; size++)
        assert_int_equal(read_exactly(&file, size), ZL_ERROR_CODE);
    file = library();
    for (size_t at = 0; at < file.size; at++) {
        file.data[at] ^= (char)0xc3;
        read_exactly(&file, file.size);
        file.data[at] ^= (char)0xc3;
    }
}

#define CHOICE(name, architecture, ...)                                                                      \
    {                                                                                                        \
        name, chooses, .initial_state = &(choice) {                                                          \
            architecture, { __VA_ARGS__ }                                                                    \
        }                                                                                                    \
    }
#define OF(kind, architecture, flags) {kind, architecture, flags, NULL}
static const struct CMUnitTest tests[] = {
    CHOICE("plain", 75, OF(PTX, 75, PLAIN)),
    CHOICE("lz4", 75, OF(CUBIN, 80, PLAIN), OF(PTX, 75, LZ4)),
    CHOICE("zstd", 75, OF(PTX, 75, ZSTD), OF(CUBIN, 80, ZSTD)),
    CHOICE("the newest up to sm_80", 80, OF(PTX, 90, PLAIN), OF(PTX, 80, PLAIN), OF(PTX, 52, PLAIN)),
    CHOICE("or else the oldest", 86, OF(PTX, 90, PLAIN), OF(PTX, 86, PLAIN), OF(PTX, 89, PLAIN)),
    cmocka_unit_test(links_what_belongs_together),
    cmocka_unit_test(follows_a_wrapper),
    cmocka_unit_test(says_what_is_wrong),
    cmocka_unit_test(survives_damage),
};

int main(void) { return cmocka_run_group_tests(tests, NULL, NULL); }
