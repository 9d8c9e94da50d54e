// The instructions of an object as text, with labels, the names of what they call, and their lines.
#include "code/lines.h"
#include "lower/driver/generator.h"
#include "lower/driver/lower.h"
#include "lower/driver/machine.h"
#include "lower/targets/target.h"

#include <inttypes.h>
#include <llvm-c/Disassembler.h>
#include <stdio.h>
#include <stdlib.h>

enum { TEXT_BYTES = 256 };

typedef struct mark { // What is known of one offset in a section.
    const char *function, *relocation;
    const zli_line *row;
    uint64_t function_end;
    bool is_target;
} mark;

typedef struct listing {
    builder *ir;
    const zli_object *object;
    zl_bytes **output;
    LLVMDisasmContextRef decoder;
    elf_view elf;
    zli_lines rows;
    // Of the section that is being listed.
    uint32_t index;
    Elf64_Shdr section;
    zli_map *marks; // By the address of the offset's byte.
} listing;

typedef struct instruction {
    char text[TEXT_BYTES];
    size_t bytes;
    char *operand; // Where a branch's target is written, or NULL.
    uint64_t target;
} instruction;

static const uint8_t *byte_at(const listing *l, uint64_t offset) {
    return l->elf.bytes + l->section.sh_offset + offset;
}

static mark read_mark(const listing *l, uint64_t offset) {
    const mark *known = zli_recall_pointer(l->marks, byte_at(l, offset));
    return known ? *known : (mark){0};
}

static mark *make_mark(listing *l, uint64_t offset) {
    const uint8_t *key = byte_at(l, zli_min(offset, l->section.sh_size));
    if (!zli_recall(l->marks, key))
        zli_remember(l->ir, l->marks, key, (uintptr_t)zli_allocate(l->ir, 1, sizeof(mark)));
    return zli_recall_pointer(l->marks, key);
}

// A relocation may name a function by its section, as a call of a part does.
static const char *name_of(const listing *l, const Elf64_Shdr *table, size_t index) {
    Elf64_Sym symbol = {0}, other;
    elf_entry(&l->elf, table, index, &symbol, sizeof symbol);
    const char *name = elf_string(&l->elf, table->sh_link, symbol.st_name);
    for (size_t i = 0; !*name && elf_entry(&l->elf, table, i, &other, sizeof other); i++)
        if (other.st_shndx == symbol.st_shndx) name = elf_string(&l->elf, table->sh_link, other.st_name);
    return name;
}

static void mark_functions(listing *l, const Elf64_Shdr *table) {
    const char *prefix = l->ir->target->kernel_prefix;
    Elf64_Sym symbol;
    for (size_t i = 0; elf_entry(&l->elf, table, i, &symbol, sizeof symbol); i++) {
        if (symbol.st_shndx != l->index || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
        const char *name = elf_string(&l->elf, table->sh_link, symbol.st_name);
        uint64_t offset = symbol.st_value - l->section.sh_addr;
        mark *start = make_mark(l, offset);
        start->function = zli_starts_with(name, prefix) ? name + strlen(prefix) : name;
        start->function_end = zli_min(offset + symbol.st_size, l->section.sh_size);
    }
}

static void mark_relocations(listing *l, const Elf64_Shdr *table) {
    Elf64_Shdr symbols = elf_section(&l->elf, table->sh_link);
    Elf64_Rela each;
    for (size_t i = 0; elf_entry(&l->elf, table, i, &each, sizeof each); i++)
        make_mark(l, each.r_offset)->relocation = name_of(l, &symbols, ELF64_R_SYM(each.r_info));
}

static const char *relocation_in(const listing *l, uint64_t offset, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        if (read_mark(l, offset + i).relocation) return read_mark(l, offset + i).relocation;
    return NULL;
}

static void decode(const listing *l, uint64_t offset, uint64_t end, instruction *made) {
    made->operand = NULL;
    made->bytes = LLVMDisasmInstruction(l->decoder, (uint8_t *)byte_at(l, offset), end - offset, 0,
                                        made->text, sizeof made->text);
    if (!made->bytes) {
        snprintf(made->text, sizeof made->text, "\t.byte %u", *byte_at(l, offset));
        made->bytes = 1;
        return;
    }
    char *last = made->text + strlen(made->text), *rest;
    while (last > made->text && !strchr(" \t", last[-1])) last--;
    int64_t number = strtoll(last, &rest, 0), distance;
    if (*rest || rest == last || !l->ir->target->read_branch(made->text + 1, number, &distance)) return;
    made->target = offset + made->bytes + (uint64_t)distance;
    if (made->target <= l->section.sh_size) made->operand = last;
}

static void write_line(zli_text *out, const zli_line *row, const zli_line **shown) {
    if (!row || !row->line || (*shown && (*shown)->line == row->line && (*shown)->file == row->file)) return;
    const char *path = *row->folder ? "/" : "";
    zli_text_format(out, "\t// %.*s%s%.*s:%u\n", (int)strcspn(row->folder, "\r\n"), row->folder, path,
                    (int)strcspn(row->file, "\r\n"), row->file, row->line);
    *shown = row;
}

static void write_instruction(listing *l, uint64_t offset, instruction *one) {
    zli_text *out = &l->ir->generator->output;
    const char *relocation = relocation_in(l, offset, one->bytes);
    if (one->operand) *one->operand = '\0';
    zli_text_add(out, one->text);
    if (!one->operand && relocation && *relocation) zli_text_format(out, " // %s", relocation);
    if (one->operand) {
        const char *name = relocation ? relocation : read_mark(l, one->target).function;
        if (name)
            zli_text_add(out, name);
        else
            zli_text_format(out, ".L%u_%" PRIx64, l->index, one->target);
    }
    zli_text_add(out, "\n");
}

static void list_function(listing *l, uint64_t start) {
    zli_text *out = &l->ir->generator->output;
    uint64_t end = read_mark(l, start).function_end;
    instruction one;
    for (uint64_t at = start; at < end; at += one.bytes) {
        decode(l, at, end, &one);
        if (one.operand && !relocation_in(l, at, one.bytes)) make_mark(l, one.target)->is_target = true;
    }
    zli_text_format(out, "%s%s:\n", out->size ? "\n" : "", read_mark(l, start).function);
    const zli_line *shown = NULL;
    for (uint64_t at = start; at < end; at += one.bytes) {
        mark here = read_mark(l, at);
        if (here.is_target && !here.function) zli_text_format(out, ".L%u_%" PRIx64 ":\n", l->index, at);
        write_line(out, here.row, &shown);
        decode(l, at, end, &one);
        write_instruction(l, at, &one);
    }
}

static void list_section(listing *l) {
    l->marks = zli_new_map(l->ir);
    for (size_t i = 0; i < l->elf.section_count; i++) {
        Elf64_Shdr table = elf_section(&l->elf, i);
        if (table.sh_type == SHT_SYMTAB) mark_functions(l, &table);
        if (table.sh_type == SHT_RELA && table.sh_info == l->index) mark_relocations(l, &table);
    }
    for (const zli_line *row = l->rows.items; row && row < l->rows.items + l->rows.count; row++)
        if (row->section == l->index && row->line) make_mark(l, row->offset)->row = row;
    for (uint64_t at = 0; at < l->section.sh_size; at++)
        if (read_mark(l, at).function) list_function(l, at);
}

static void start_decoder(listing *l) {
    builder *ir = l->ir;
    zli_start_llvm(ir);
    zli_take_machine(ir);
    char *processor_name = LLVMGetTargetMachineCPU(ir->generator->machine);
    char *features = LLVMGetTargetMachineFeatureString(ir->generator->machine);
    l->decoder =
        LLVMCreateDisasmCPUFeatures(ir->target->triple, processor_name, features, NULL, 0, NULL, NULL);
    LLVMDisposeMessage(processor_name);
    LLVMDisposeMessage(features);
    if (!l->decoder)
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "this LLVM cannot disassemble %s", l->object->target);
}

static void list_object(builder *ir, void *user) {
    listing *l = user;
    l->ir = ir;
    if (!elf_open(l->object->data, l->object->size, &l->elf))
        zli_refuse(ir, ZL_ERROR_CODE, "the object for %s is not an ELF file", l->object->target);
    zli_check_memory(ir, zli_read_lines(&l->elf, &l->rows));
    start_decoder(l);
    for (l->index = 0; l->index < l->elf.section_count; l->index++) {
        l->section = elf_section(&l->elf, l->index);
        if (l->section.sh_flags & SHF_EXECINSTR && elf_has_content(&l->section)) list_section(l);
    }
    zli_check_status(ir, zli_text_finish(&ir->generator->output, l->output, ir->error));
}

zl_status zli_disassemble(const zli_object *object, zl_bytes **text, zl_error **error) {
    if (object->size < SELFMAG || memcmp(object->data, ELFMAG, SELFMAG) != 0) { // PTX.
        zli_text own = {0};
        zli_text_append(&own, object->data, zli_length_within((const char *)object->data, object->size));
        return zli_text_finish(&own, text, error);
    }
    request asked = {0};
    zl_status status =
        zli_find_processor(&(zl_lower_options){.target = object->target, .wave_size = object->wave_size},
                           &asked.processor, error);
    if (status) return status;
    if (!asked.processor.target->read_branch)
        return zli_fail(error, ZL_ERROR_CODE, "the object for %s is not text", object->target);
    listing l = {.object = object, .output = text};
    status = zli_with_builder_on_thread(&asked, list_object, &l, error);
    if (l.decoder) LLVMDisasmDispose(l.decoder);
    ZLI_VECTOR_FREE(&l.rows);
    return status;
}

zl_status zl_code_disassemble(const zl_code *code, size_t index, zl_bytes **text, zl_error **error) {
    if (text) *text = NULL;
    if (!code || !text) return zli_fail(error, ZL_ERROR_ARGUMENT, "the code or the output is NULL");
    if (index >= code->object_count)
        return zli_fail(error, ZL_ERROR_NOT_FOUND, "there is no object %zu: the code has %u", index,
                        code->object_count);
    return zli_disassemble(&code->objects[index], text, error);
}
