#include "lower/ir/lines.h"

#include "lower/ir/ir.h"
#include "lower/ir/resources.h"
#include "support/symbol.h"

#include <llvm-c/DebugInfo.h>

typedef LLVMMetadataRef metadata;

enum { DWARF_VERSION = 4 };                  // The one that code/lines.c reads.
enum { DIRECTIVES_ONLY = 3 };                // DICompileUnit::DebugDirectivesOnly, which the C API lacks.
enum { SCOPE_PARENT = 1, SCOPE_SYMBOL = 3 }; // Operands of a lexical block, and of a DISubprogram.
enum { MOST_FRAMES = 32 };                   // Of functions that are inlined into each other.

typedef struct lines { // One compile unit.
    zli_map *files;    // From a name to its DIFile.
    zli_map *scopes;   // From a DISubprogram to a map from a DIFile to its scope in that file.
    zli_map *inlined;  // From a function's symbol to the DISubprogram that is no LLVM function's own.
    metadata signature;
} lines;

static LLVMDIBuilderRef maker(builder *ir) { return ir->resources->debug; }

static metadata find_named(const zli_map *map, const char *name) {
    const uintptr_t *found = zli_map_find(map, name, strlen(name));
    return found ? (metadata)*found : NULL; // NOLINT(performance-no-int-to-ptr)
}

static metadata keep_named(builder *ir, zli_map *map, const char *name, metadata made) {
    zli_check_memory(ir, zli_map_put(map, zli_format(ir, "%s", name), strlen(name), (uintptr_t)made));
    return made;
}

static metadata file_named(builder *ir, const char *name) {
    metadata known = find_named(ir->lines->files, name);
    if (known) return known;
    return keep_named(ir, ir->lines->files, name,
                      LLVMDIBuilderCreateFile(maker(ir), name, strlen(name), "", 0));
}

static void add_flag(builder *ir, const char *name, unsigned number) {
    if (LLVMGetModuleFlag(ir->module, name, strlen(name))) return;
    LLVMAddModuleFlag(ir->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                      LLVMValueAsMetadata(ir_i32(ir, number)));
}

// Without "debug information for profiling", LLVM describes only the functions into which others are inlined.
static void start_unit(builder *ir, const char *file, LLVMDWARFEmissionKind kind) {
    if (maker(ir)) LLVMDisposeDIBuilder(maker(ir));
    ir->resources->debug = LLVMCreateDIBuilder(ir->module);
    ir->lines = zli_allocate(ir, 1, sizeof *ir->lines);
    ir->lines->files = zli_new_map(ir);
    ir->lines->scopes = zli_new_map(ir);
    ir->lines->inlined = zli_new_map(ir);
    LLVMDIBuilderCreateCompileUnit(maker(ir), LLVMDWARFSourceLanguageC_plus_plus, file_named(ir, file), "zl",
                                   2, true, "", 0, 0, "", 0, kind, 0, false, true, "", 0, "", 0);
    ir->lines->signature = LLVMDIBuilderCreateSubroutineType(maker(ir), NULL, NULL, 0, LLVMDIFlagZero);
    add_flag(ir, "Dwarf Version", DWARF_VERSION);
    add_flag(ir, "Debug Info Version", LLVMDebugMetadataVersion());
}

typedef struct position {
    const char *file;
    unsigned line, column;
} position;

static metadata new_subprogram(builder *ir, const char *symbol, position start) {
    const char *name = zli_symbol_source_name(zli_arena_of(ir), symbol);
    zli_check_memory(ir, name);
    metadata file = file_named(ir, start.file);
    metadata made = LLVMDIBuilderCreateFunction(maker(ir), file, name, strlen(name), symbol, strlen(symbol),
                                                file, start.line, ir->lines->signature, false, true,
                                                start.line, LLVMDIFlagZero, true);
    LLVMDIBuilderFinalizeSubprogram(maker(ir), made);
    return made;
}

static metadata shared_subprogram(builder *ir, const char *symbol, position start) {
    metadata known = find_named(ir->lines->inlined, symbol);
    return known ? known : keep_named(ir, ir->lines->inlined, symbol, new_subprogram(ir, symbol, start));
}

static metadata scope_in(builder *ir, metadata subprogram, metadata file) {
    if (file == LLVMDIScopeGetFile(subprogram)) return subprogram;
    if (!zli_recall(ir->lines->scopes, subprogram))
        zli_remember(ir, ir->lines->scopes, subprogram, (uintptr_t)zli_new_map(ir));
    zli_map *by_file = zli_recall_pointer(ir->lines->scopes, subprogram);
    if (!zli_recall(by_file, file))
        zli_remember(ir, by_file, file,
                     (uintptr_t)LLVMDIBuilderCreateLexicalBlockFile(maker(ir), subprogram, file, 0));
    return zli_recall_pointer(by_file, file);
}

static metadata locate(builder *ir, metadata subprogram, position at, metadata call) {
    metadata scope = scope_in(ir, subprogram, file_named(ir, at.file));
    return LLVMDIBuilderCreateDebugLocation(ir->context, at.line, at.column, scope, call);
}

// ---- Tags

// `location` is 0, or 1 + the index of a .loc.
static position position_in(builder *ir, uint32_t location, uint32_t offset) {
    const zli_location *stated = location ? &ir->function->locations[location - 1] : NULL;
    if (stated && stated->file) return (position){stated->file, stated->line, stated->column};
    if (strcmp(ir->options.lines, "all") != 0) return (position){0};
    zli_place own = zli_source_place(ir->function->source, offset);
    return (position){own.file, own.line};
}

static metadata current_tag(builder *ir) {
    const zli_function *function = ir->function;
    if (!function || strcmp(ir->options.lines, "none") == 0) return NULL;
    uint32_t first = function->location_count > 0;
    position at = ir->instruction ? position_in(ir, ir->instruction->location, ir->instruction->offset)
                                  : position_in(ir, first, function->offset);
    if (!at.line) return NULL;
    if (!ir->lines) start_unit(ir, "tags", LLVMDWARFEmissionLineTablesOnly);
    metadata subprogram = find_named(ir->lines->inlined, function->name);
    if (!subprogram) {
        position start = position_in(ir, first, function->offset);
        subprogram = shared_subprogram(ir, function->name, start.line ? start : at);
    }
    return locate(ir, subprogram, at, NULL);
}

void zli_tag_lines(builder *ir) { LLVMSetCurrentDebugLocation2(ir->at, current_tag(ir)); }

void zli_follow_line(builder *ir, value instruction) {
    LLVMSetCurrentDebugLocation2(ir->at, LLVMInstructionGetDebugLoc(instruction));
}

bool zli_has_lines(builder *ir) { return LLVMGetNamedMetadataNumOperands(ir->module, "llvm.dbg.cu"); }

// ---- Settling

typedef struct tagged {
    value instruction;
    metadata tag;
} tagged;

typedef struct frame {
    const char *symbol;
    position start, at;
} frame;

static value operand_of(builder *ir, metadata node, unsigned index) {
    return LLVMGetOperand(LLVMMetadataAsValue(ir->context, node), index);
}

static const char *path_of(builder *ir, metadata scope) {
    metadata file = LLVMDIScopeGetFile(scope);
    unsigned name_bytes = 0, folder_bytes = 0;
    const char *name = file ? LLVMDIFileGetFilename(file, &name_bytes) : NULL;
    if (!name_bytes) return "unknown";
    const char *folder = LLVMDIFileGetDirectory(file, &folder_bytes);
    if (!folder_bytes || *name == '/') return zli_format(ir, "%.*s", (int)name_bytes, name);
    return zli_format(ir, "%.*s/%.*s", (int)folder_bytes, folder, (int)name_bytes, name);
}

// `frames` remembers each scope's.
static frame read_frame(builder *ir, zli_map *frames, metadata tag) {
    metadata scope = LLVMDILocationGetScope(tag), subprogram = scope;
    frame *known = zli_recall_pointer(frames, scope);
    if (!known) {
        while (LLVMGetMetadataKind(subprogram) != LLVMDISubprogramMetadataKind)
            subprogram = LLVMValueAsMetadata(operand_of(ir, subprogram, SCOPE_PARENT));
        value symbol = operand_of(ir, subprogram, SCOPE_SYMBOL);
        if (!symbol) symbol = operand_of(ir, subprogram, SCOPE_SYMBOL - 1); // Its name.
        unsigned bytes = 0;
        const char *text = symbol ? LLVMGetMDString(symbol, &bytes) : NULL;
        known = zli_allocate(ir, 1, sizeof *known);
        known->symbol = zli_format(ir, "%.*s", (int)bytes, bytes ? text : "");
        known->start = (position){path_of(ir, subprogram), LLVMDISubprogramGetLine(subprogram)};
        known->at.file = path_of(ir, scope);
        zli_remember(ir, frames, scope, (uintptr_t)known);
    }
    return (frame){known->symbol,
                   known->start,
                   {known->at.file, LLVMDILocationGetLine(tag), LLVMDILocationGetColumn(tag)}};
}

static metadata outermost(metadata tag) {
    while (LLVMDILocationGetInlinedAt(tag)) tag = LLVMDILocationGetInlinedAt(tag);
    return tag;
}

/* A helper of zl's has the tag of the instruction for which it was first built. Where it is inlined, the
 * caller's frame for the same function has the true line. */
static metadata settle_tag(builder *ir, zli_map *frames, metadata own, metadata tag, bool is_flat) {
    frame chain[MOST_FRAMES];
    size_t count = 0;
    for (; tag; tag = LLVMDILocationGetInlinedAt(tag)) {
        frame next = read_frame(ir, frames, tag);
        bool replaces = count == MOST_FRAMES || (count && strcmp(chain[count - 1].symbol, next.symbol) == 0);
        count -= replaces;
        chain[count++] = next;
    }
    if (!chain[0].at.line) return NULL;
    if (is_flat) count = 1;
    metadata made = locate(ir, own, chain[--count].at, NULL);
    while (count--)
        made =
            locate(ir, shared_subprogram(ir, chain[count].symbol, chain[count].start), chain[count].at, made);
    return made;
}

// Such a helper serves many lines, and so gets none where it is not inlined.
static bool is_helper(value function, const tagged *first, const tagged *end) {
    for (const tagged *each = first; each < end; each++)
        if (outermost(each->tag) != outermost(first->tag)) return false;
    return LLVMGetLinkage(function) == LLVMInternalLinkage && !strstr(ir_name(function), ".func");
}

static void settle_function(builder *ir, zli_map *frames, const tagged *first, const tagged *end,
                            bool is_flat) {
    value function = ir_function_of(first->instruction);
    if (is_helper(function, first, end)) return;
    frame head = read_frame(ir, frames, outermost(first->tag));
    metadata own = new_subprogram(ir, head.symbol, head.start);
    LLVMSetSubprogram(function, own);
    zli_map *settled = zli_new_map(ir);
    for (const tagged *each = first; each < end; each++) {
        if (!zli_recall(settled, each->tag))
            zli_remember(ir, settled, each->tag, (uintptr_t)settle_tag(ir, frames, own, each->tag, is_flat));
        LLVMInstructionSetDebugLoc(each->instruction, zli_recall_pointer(settled, each->tag));
    }
    // LLVM wants a location for every call, and a breakpoint on the function wants one at its start.
    metadata start = locate(ir, own, head.start, NULL), last = start;
    EACH_IN_FUNCTION(each, function) {
        if (LLVMInstructionGetDebugLoc(each))
            last = LLVMInstructionGetDebugLoc(each);
        else if (LLVMIsACallInst(each) || !LLVMGetPreviousBasicBlock(LLVMGetInstructionParent(each)))
            LLVMInstructionSetDebugLoc(each, last);
    }
}

void zli_settle_lines(builder *ir, bool directives) {
    if (!zli_has_lines(ir)) return;
    tagged *all = NULL;
    size_t count = 0;
    EACH_FUNCTION(function, ir->module)
        EACH_IN_FUNCTION(each, function)
            if (LLVMInstructionGetDebugLoc(each))
                APPEND(ir, all, count, (tagged){each, LLVMInstructionGetDebugLoc(each)});
    LLVMStripModuleDebugInfo(ir->module); // The tags themselves belong to the context, and live on.
    LLVMSetCurrentDebugLocation2(ir->at, NULL);
    if (!count) return;
    zli_map *frames = zli_new_map(ir);
    start_unit(ir, read_frame(ir, frames, outermost(all->tag)).start.file,
               directives ? (LLVMDWARFEmissionKind)DIRECTIVES_ONLY : LLVMDWARFEmissionLineTablesOnly);
    for (const tagged *first = all, *end = all; first < all + count; first = end) {
        while (end < all + count && ir_function_of(end->instruction) == ir_function_of(first->instruction))
            end++;
        settle_function(ir, frames, first, end, directives);
    }
    LLVMDIBuilderFinalize(maker(ir));
}
