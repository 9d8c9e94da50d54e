/* Keeps track of where each part of the IR stood. The IR's own debug information is read and then replaced by
 * some whose lines are the numbers of places, which LLVM carries through its passes and into the PTX. */
#include "lower/import/importer.h"
#include "lower/ir/resources.h"

#include <llvm-c/DebugInfo.h>

enum { LONGEST_UPGRADE = 12, DIRECTIVES_ONLY = 3 }; // The C API has no name for that kind of emission.

// ---- The IR's debug information, which has not been verified

static bool is_kind(LLVMMetadataRef node, LLVMMetadataKind kind) {
    return node && LLVMGetMetadataKind(node) == kind;
}

static const char *file_of(importer *from, LLVMMetadataRef scope) {
    bool is_scope = is_kind(scope, LLVMDISubprogramMetadataKind) ||
                    is_kind(scope, LLVMDILexicalBlockMetadataKind) ||
                    is_kind(scope, LLVMDILexicalBlockFileMetadataKind);
    LLVMMetadataRef file = is_scope ? LLVMDIScopeGetFile(scope) : NULL;
    if (!is_kind(file, LLVMDIFileMetadataKind)) return NULL;
    const char *path = zli_recall_pointer(from->value_places, file);
    if (path) return path;
    unsigned length, folder_length;
    const char *name = LLVMDIFileGetFilename(file, &length);
    const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
    if (!length) return NULL;
    path = folder_length && *name != '/'
               ? zli_format(from->ir, "%.*s/%.*s", (int)folder_length, folder, (int)length, name)
               : zli_format(from->ir, "%.*s", (int)length, name);
    zli_remember(from->ir, from->value_places, file, (uintptr_t)path);
    return path;
}

static void read_source(importer *from, value x, import_place *place) {
    LLVMMetadataRef location = LLVMIsAInstruction(x) ? LLVMInstructionGetDebugLoc(x) : NULL;
    LLVMMetadataRef function = LLVMIsAFunction(x) ? LLVMGetSubprogram(x) : NULL;
    if (is_kind(location, LLVMDILocationMetadataKind)) {
        place->source_file = file_of(from, LLVMDILocationGetScope(location));
        place->source_line = LLVMDILocationGetLine(location);
        place->source_column = LLVMDILocationGetColumn(location);
    } else if (is_kind(function, LLVMDISubprogramMetadataKind)) {
        place->source_file = file_of(from, function);
        place->source_line = LLVMDISubprogramGetLine(function);
    }
    if (!place->source_line) place->source_file = NULL;
}

// ---- Matching the module with its text

static void add(importer *from, value x, const statement *text, const char *symbol) {
    import_place place = {text ? text->at : NULL, text ? text->line : 0, symbol};
    read_source(from, x, &place);
    APPEND(from->ir, from->places, from->place_count, place);
    zli_remember(from->ir, from->value_places, x, from->place_count);
}

static const char *add_symbol(importer *from, value symbol, const statement *text) {
    const char *name = zli_format(from->ir, "%s", ir_name(symbol));
    add(from, symbol, text, name);
    zli_import_name_place(from, symbol, from->place_count);
    return name;
}

static statement_kind kind_of(value instruction) {
    if (LLVMIsACallInst(instruction)) return STATEMENT_CALL;
    if (LLVMIsALoadInst(instruction)) return STATEMENT_LOAD;
    if (LLVMIsAStoreInst(instruction)) return STATEMENT_STORE;
    return LLVMIsATerminatorInst(instruction) ? STATEMENT_TERMINATOR : STATEMENT_OTHER;
}

static bool calls(const statement *text, const char *start) {
    return text->kind == STATEMENT_CALL && text->name && zli_starts_with(text->name, start);
}

// Whether the instructions from here on are those of the text, up to the next that LLVM may have changed.
static bool goes_on_as(value instruction, const statement *text, const statement *end) {
    for (; text < end; text++) {
        if (calls(text, "llvm.dbg.")) continue;
        if (!instruction || calls(text, "llvm.")) return instruction;
        if (kind_of(instruction) != text->kind) return false;
        if (text->kind == STATEMENT_TERMINATOR) break;
        instruction = LLVMGetNextInstruction(instruction);
    }
    return true;
}

// LLVM's reader replaces the call of an old intrinsic by any number of instructions.
static size_t instructions_of(const statement *text, const statement *end, value first) {
    if (calls(text, "llvm.dbg.")) return 0;
    if (text->kind == STATEMENT_TERMINATOR) return SIZE_MAX;
    if (!calls(text, "llvm.")) return 1;
    value after = first;
    for (size_t count = 1; count <= LONGEST_UPGRADE && (after = LLVMGetNextInstruction(after)); count++)
        if (goes_on_as(after, text + 1, end)) return count;
    return goes_on_as(first, text + 1, end) ? 0 : 1;
}

static void add_function(importer *from, value function, const statement *text) {
    const char *name = add_symbol(from, function, text);
    const statement *next = text ? text + 1 : NULL, *end = next;
    while (end && end < from->text.statements + from->text.count && end->kind > STATEMENT_DEFINITION) end++;
    EACH_BLOCK(each_block, function) {
        size_t left = 0;
        EACH_INSTRUCTION(each, each_block) {
            if (text && zli_starts_with(ir_name(each), IMPORT_CONSTANT)) {
                add(from, each, text, name);
                continue;
            }
            while (next < end &&
                   (!left || (LLVMIsATerminatorInst(each) && text->kind != STATEMENT_TERMINATOR))) {
                text = next++;
                left = instructions_of(text, end, each);
            }
            add(from, each, text, name);
            left -= left > 0;
        }
    }
}

// A name in quotes may have a byte as \ and two hexadecimal digits.
static void index_name(importer *from, zli_map *names, const statement *text) {
    char *name = zli_allocate(from->ir, text->name_length + 1, 1), *end = name;
    for (const char *at = text->name; at < text->name + text->name_length; at++) {
        bool is_number = at[0] == '\\' && at[1] && at[1] != '\\';
        *end++ = is_number ? (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16) : *at;
        at += is_number ? 2 : *at == '\\';
    }
    zli_check_memory(from->ir, zli_map_put(names, name, strlen(name), (uintptr_t)text));
}

static uintptr_t recall_by_name(const zli_map *map, value symbol) {
    const char *name = ir_name(symbol);
    const uintptr_t *found = zli_map_find(map, name, strlen(name));
    return found ? *found : 0;
}

static const statement *text_of(const zli_map *names, value symbol) {
    return (const statement *)recall_by_name(names, symbol); // NOLINT(performance-no-int-to-ptr)
}

// Definitions are in the order of the text, which also serves those that have no name.
void zli_import_find_places(importer *from) {
    builder *ir = from->ir;
    zli_map *names = zli_new_map(ir);
    const statement **definitions = NULL;
    size_t count = 0, done = 0;
    for (size_t i = 0; i < from->text.count; i++) {
        const statement *each = &from->text.statements[i];
        if (each->kind == STATEMENT_SYMBOL && each->name) index_name(from, names, each);
        if (each->kind == STATEMENT_DEFINITION) APPEND(ir, definitions, count, each);
    }
    EACH_VARIABLE(each, ir->module) add_symbol(from, each, text_of(names, each));
    EACH_ALIAS(each, ir->module) add_symbol(from, each, text_of(names, each));
    for (value each = LLVMGetFirstGlobalIFunc(ir->module); each; each = LLVMGetNextGlobalIFunc(each))
        add_symbol(from, each, text_of(names, each));
    EACH_FUNCTION(each, ir->module) {
        if (LLVMIsDeclaration(each))
            add_symbol(from, each, text_of(names, each));
        else
            add_function(from, each, done < count ? definitions[done++] : NULL);
    }
    LLVMStripModuleDebugInfo(ir->module);
}

// ---- Marking

static void mark(importer *from, value instruction, size_t place) {
    LLVMMetadataRef scope = LLVMGetSubprogram(ir_function_of(instruction));
    LLVMInstructionSetDebugLoc(
        instruction, LLVMDIBuilderCreateDebugLocation(from->ir->context, (unsigned)place, 0, scope, NULL));
}

static void mark_head(importer *from, value function, size_t place) {
    LLVMMetadataRef file = LLVMDIScopeGetFile(from->unit);
    LLVMMetadataRef signature = LLVMDIBuilderCreateSubroutineType(from->debug, file, NULL, 0, LLVMDIFlagZero);
    LLVMMetadataRef head =
        LLVMDIBuilderCreateFunction(from->debug, file, "", 0, "", 0, file, (unsigned)place, signature, false,
                                    true, (unsigned)place, LLVMDIFlagZero, true);
    LLVMDIBuilderFinalizeSubprogram(from->debug, head);
    LLVMSetSubprogram(function, head);
}

void zli_import_mark_function(importer *from, value function, size_t place) {
    mark_head(from, function, place);
    EACH_IN_FUNCTION(each, function) mark(from, each, place);
}

void zli_import_mark_places(importer *from) {
    builder *ir = from->ir;
    from->debug = LLVMCreateDIBuilder(ir->module);
    LLVMMetadataRef file = LLVMDIBuilderCreateFile(from->debug, "places", strlen("places"), "", 0);
    from->unit = LLVMDIBuilderCreateCompileUnit(from->debug, LLVMDWARFSourceLanguageC, file, "", 0, true, "",
                                                0, 0, "", 0, (LLVMDWARFEmissionKind)DIRECTIVES_ONLY, 0, false,
                                                false, "", 0, "", 0);
    EACH_FUNCTION(function, ir->module) {
        if (LLVMIsDeclaration(function)) continue;
        mark_head(from, function, zli_recall(from->value_places, function));
        EACH_IN_FUNCTION(each, function) mark(from, each, zli_recall(from->value_places, each));
    }
}

void zli_import_flatten_places(importer *from) {
    EACH_IN_MODULE(each, from->ir->module) {
        LLVMMetadataRef location = LLVMInstructionGetDebugLoc(each);
        if (location && LLVMDILocationGetInlinedAt(location))
            mark(from, each, LLVMDILocationGetLine(location));
    }
}

void zli_import_move_before(importer *from, value instruction) {
    ir_move_before(from->ir, instruction);
    LLVMSetCurrentDebugLocation2(from->ir->at, LLVMInstructionGetDebugLoc(instruction));
}

// ---- Looking up

void zli_import_name_place(importer *from, value symbol, size_t place) {
    const char *name = zli_format(from->ir, "%s", ir_name(symbol));
    zli_check_memory(from->ir, zli_map_put(from->symbol_places, name, strlen(name), place));
}

size_t zli_import_place_of(importer *from, value x) {
    if (!from->unit) return zli_recall(from->value_places, x);
    if (LLVMIsAInstruction(x)) {
        LLVMMetadataRef location = LLVMInstructionGetDebugLoc(x);
        if (location && LLVMDILocationGetLine(location)) return LLVMDILocationGetLine(location);
        x = ir_function_of(x);
    }
    return recall_by_name(from->symbol_places, x);
}

zli_place zli_import_describe(importer *from, size_t place) {
    enum { SHOWN_BYTES = 200 };
    if (!place || place > from->place_count) return (zli_place){from->name};
    const import_place *found = &from->places[place - 1];
    if (found->at) {
        const char *start = found->at, *end = found->at;
        while (start > from->data && start[-1] != '\n' && found->at - start < SHOWN_BYTES) start--;
        while (*end && *end != '\n' && end - found->at < SHOWN_BYTES) end++;
        return (zli_place){from->name, found->line, (uint32_t)(found->at - start + 1), start,
                           (size_t)(end - start)};
    }
    const char *words = found->source_file
                            ? zli_format(from->ir, "in @%.200s of %s", found->symbol, from->name)
                            : zli_format(from->ir, "in @%.200s", found->symbol);
    return (zli_place){found->source_file ? found->source_file : from->name,
                       found->source_file ? found->source_line : 0, 0, words, strlen(words)};
}

void zli_import_refuse(importer *from, size_t place, zl_status status, const char *format, ...) {
    builder *ir = from->ir;
    zli_place where = zli_import_describe(from, place);
    va_list arguments;
    va_start(arguments, format);
    status = zli_fail_at_list(ir->error, status, &where, format, arguments);
    va_end(arguments);
    ir->resources->status = ir->hint ? zli_hint(ir->error, status, "%s", ir->hint) : status;
    longjmp(ir->resources->refused, 1);
}
