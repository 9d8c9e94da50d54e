// LLVM's names are any bytes, and PTX's are identifiers. support/symbol.c finds a symbol by its first name.
#include "lower/import/importer.h"
#include "support/symbol.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static bool is_numbered(const char *name, const char *stem) {
    const char *number = zli_starts_with(name, stem) ? name + strlen(stem) : "";
    return *number && !number[strspn(number, DIGITS)];
}

// The back end's own names for arguments and results would hide a symbol.
static bool can_spell(const char *name, size_t length) {
    if (!length || strspn(name, LETTERS DIGITS "_$") != length) return false;
    if (!strchr(LETTERS, *name) && (length == 1 || strchr(DIGITS, *name))) return false;
    return strcmp(name, "WARP_SZ") != 0 && !is_numbered(name, "param") && !is_numbered(name, "retval") &&
           !is_numbered(name, "func_retval");
}

static void spell(importer *from, value symbol) {
    size_t length;
    const char *name = LLVMGetValueName2(symbol, &length);
    if (import_is_llvms(symbol) || can_spell(name, length)) return;
    size_t place = zli_import_place_of(from, symbol);
    if (length && *name == '\1') name++, length--; // It only tells LLVM to add no prefix.
    zli_text spelled = {0};
    if (can_spell(name, length))
        zli_text_add(&spelled, name);
    else
        zli_symbol_escape(name, length, &spelled);
    zli_check_memory(from->ir, !spelled.failed);
    LLVMSetValueName2(symbol, spelled.data, spelled.size);
    zli_text_free(&spelled);
    zli_import_name_place(from, symbol, place);
}

void zli_import_spell_names(importer *from) {
    EACH_VARIABLE(each, from->ir->module) spell(from, each);
    EACH_ALIAS(each, from->ir->module) spell(from, each);
    EACH_FUNCTION(each, from->ir->module) spell(from, each);
}
