// Reads and verifies IR, and names the line of what is wrong with it.
#include "lower/driver/generator.h"
#include "lower/driver/pipeline.h"
#include "lower/import/importer.h"
#include "lower/targets/target.h"
#include "parser/source.h"
#include "support/encoding.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/IRReader.h>

static const char *take_message(builder *ir, char *message) {
    const char *copy = zli_format(ir, "%s", message);
    LLVMDisposeMessage(message);
    return copy;
}

static size_t add_place(importer *from, const char *at, uint32_t line) {
    APPEND(from->ir, from->places, from->place_count, (import_place){at, line});
    return from->place_count;
}

static void settle_text(importer *from) {
    if (zli_starts_with(from->data, "\xef\xbb\xbf")) from->data += 3, from->size -= 3;
    while (from->size && !from->data[from->size - 1]) from->size--;
    char *text = zli_allocate(from->ir, from->size + 1, 1), *end = text;
    memcpy(text, from->data, from->size);
    zli_end_lines_alike(text, from->size);
    for (const char *at = text; at < text + from->size; at++)
        if (*at != '\r') *end++ = *at;
    *end = '\0';
    from->data = text;
    from->size = (size_t)(end - text);
}

// The message starts as in "IR:12:5: error: ".
static _Noreturn void refuse_syntax(importer *from, const char *message) {
    char *after = NULL;
    unsigned long line = zli_starts_with(message, "IR:") ? strtoul(message + strlen("IR:"), &after, 10) : 0;
    unsigned long column = line && *after == ':' ? strtoul(after + 1, NULL, 10) : 0;
    const char *words = strstr(message, "error: "), *at = from->data, *end = at + from->size;
    words = words ? words + strlen("error: ") : message;
    uint32_t reached = 1;
    for (const char *next; reached + 1 < line && (next = memchr(at, '\n', (size_t)(end - at))); reached++)
        at = next + 1;
    at += zli_min(column ? column - 1 : 0, strcspn(at, "\n"));
    int length = (int)zli_min(strcspn(words, "\n"), 1000);
    if (strstr(words, "constexprs are no longer")) from->ir->hint = "compute the value with instructions";
    if (at == end) from->ir->hint = "the text may have been cut short";
    zli_import_refuse(from, line ? add_place(from, at, reached) : 0, ZL_ERROR_COMPILE, "%.*s", length, words);
}

static void read_text(importer *from) {
    builder *ir = from->ir;
    const foreign_format *other = zli_foreign_format(from->data, from->size);
    if (other) {
        ir->hint = other->hint;
        zli_import_refuse(from, 0, ZL_ERROR_COMPILE, "this is %s, not LLVM IR", other->what);
    }
    settle_text(from);
    from->text = zli_scan_ir(ir, from->data, from->size);
    zli_text *text = &ir->generator->output;
    // The reader takes the alignments that are left out from the layout, so it gets one in a line ahead.
    zli_text_add(text, "target datalayout = \"" IMPORT_USUAL_LAYOUT "\"\n");
    zli_import_upgrade_text(from, text);
    zli_check_memory(ir, !text->failed);
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(text->data, text->size, "IR", true);
    char *message = NULL;
    if (LLVMParseIRInContext(ir->context, buffer, &ir->module, &message))
        refuse_syntax(from, take_message(ir, message));
}

static void read_bitcode(importer *from) {
    builder *ir = from->ir;
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(from->data, from->size, "");
    bool failed = LLVMParseBitcodeInContext2(ir->context, buffer, &ir->module);
    LLVMDisposeMemoryBuffer(buffer);
    if (!failed) return;
    ir->hint = "it is damaged, or comes from a later LLVM than zl's " LLVM_VERSION_STRING;
    zli_import_refuse(from, 0, ZL_ERROR_COMPILE, "cannot read the bitcode: %s",
                      zli_text_string(&ir->generator->diagnostics));
}

static size_t place_of_line(importer *from, const statement *line) {
    return line->at ? add_place(from, line->at, line->line) : 0;
}

static void check_target(importer *from) {
    builder *ir = from->ir;
    if (LLVMGetNamedMetadataNumOperands(ir->module, ZLI_DESCRIPTION_NODE)) {
        ir->hint = "give it to zl_lower_llvm, which is lower_llvm in Python and lowerLlvm in Nim";
        zli_import_refuse(from, 0, ZL_ERROR_TARGET, "zl made this IR for a target, so it is lowered already");
    }
    const char *triple = LLVMGetTarget(ir->module);
    if (*triple && !zli_starts_with(triple, "nvptx64") && !zli_starts_with(triple, "unknown-")) {
        ir->hint = "make it for nvptx64-nvidia-cuda, which zl runs on every device";
        zli_import_refuse(from, place_of_line(from, &from->text.triple), ZL_ERROR_UNSUPPORTED,
                          "the IR is for %.200s, and not for nvptx64", triple);
    }
    LLVMSetTarget(ir->module, ir->target->triple);
    if (!*LLVMGetDataLayoutStr(ir->module)) LLVMSetDataLayout(ir->module, IMPORT_USUAL_LAYOUT);
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(ir->module);
    if (LLVMByteOrder(layout) != LLVMLittleEndian || LLVMPointerSize(layout) != 8)
        zli_import_refuse(from, place_of_line(from, &from->text.layout), ZL_ERROR_UNSUPPORTED,
                          "the data layout must be little-endian, with pointers of 64 bits");
}

// ---- The verifier

// Metadata and groups of attributes are numbered anew each time that they are printed.
static size_t comparable_length(const char *line) {
    size_t length = strcspn(line, "!#\n");
    while (length && strchr(", ", line[length - 1])) length--;
    return length;
}

static value find_printed(importer *from, value function, const char *wanted) {
    const char *printed = take_message(from->ir, LLVMPrintValueToString(function));
    ir_text text = zli_scan_ir(from->ir, printed, strlen(printed));
    size_t next = 1, length = comparable_length(wanted);
    EACH_IN_FUNCTION(each, function) {
        if (next >= text.count) return NULL;
        const char *line = text.statements[next++].at;
        if (comparable_length(line) == length && memcmp(line, wanted, length) == 0) return each;
    }
    return NULL;
}

// After its first line a complaint prints the values that it is about. Of a definition and a use, take the
// use.
static size_t place_of_complaint(importer *from, const char *complaint) {
    value function = LLVMGetFirstFunction(from->ir->module);
    while (function && (LLVMIsDeclaration(function) || !LLVMVerifyFunction(function, LLVMReturnStatusAction)))
        function = LLVMGetNextFunction(function);
    const char *line = complaint + strcspn(complaint, "\n"), *second = strchr(line + !!*line, '\n');
    if (second && zli_starts_with(complaint, "Instruction does not dominate")) line = second;
    if (second && !zli_starts_with(line, "\n  ") && zli_starts_with(second, "\n  ")) line = second;
    value instruction =
        function && zli_starts_with(line, "\n  ") ? find_printed(from, function, line + 3) : NULL;
    if (instruction) return zli_import_place_of(from, instruction);
    const char *name = strchr(line, '@');
    const uintptr_t *named =
        name ? zli_map_find(from->symbol_places, name + 1, strcspn(name + 1, " (,\n")) : NULL;
    if (named && (!function || !zli_starts_with(line, "\n  "))) return *named;
    return function ? zli_import_place_of(from, function) : 0;
}

static void verify(importer *from) {
    char *message = NULL;
    bool failed = LLVMVerifyModule(from->ir->module, LLVMReturnStatusAction, &message);
    const char *complaint = take_message(from->ir, message);
    if (failed)
        zli_import_refuse(from, place_of_complaint(from, complaint), ZL_ERROR_COMPILE,
                          "the IR is not valid: %.*s", (int)zli_min(strcspn(complaint, "\n"), 1000),
                          complaint);
}

void zli_import_read(importer *from) {
    from->is_bitcode ? read_bitcode(from) : read_text(from);
    check_target(from);
    zli_import_find_places(from);
    from->assembly_place = place_of_line(from, &from->text.assembly);
    verify(from);
    zli_import_mark_places(from);
}
