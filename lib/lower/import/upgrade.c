/* Rewrites the text of older LLVMs that today's reader refuses, and leaves every line its number. A `byval`
 * or `sret` gets its type. In a function, a constant expression that LLVM has dropped becomes an instruction
 * at the function's start. */
#include "lower/import/importer.h"
#include "lower/import/tokens.h"

enum { DEEPEST_LIST = 8 };

#define DROPPED_PAIRS                                                                                        \
    "mul", "udiv", "sdiv", "urem", "srem", "and", "or", "shl", "lshr", "ashr", "icmp", "fcmp", "fadd",       \
        "fsub", "fmul", "fdiv", "frem"
#define DROPPED_OTHERS                                                                                       \
    "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp", "select", "fneg"
#define KEPT_PAIRS "add", "sub", "xor"
#define KEPT_OTHERS "getelementptr", "trunc", "ptrtoint", "inttoptr", "bitcast", "addrspacecast"
#define FLAGS                                                                                                \
    "inbounds", "nuw", "nsw", "exact", "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle",   \
        "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "une", "uno"

typedef struct edit {
    const char *at, *end, *text;
} edit;

typedef struct upgrader {
    builder *ir;
    edit *edits; // In the order of the text.
    size_t edit_count, constant_count;
    const char *entry;  // Of the function that is being read, or NULL.
    size_t entry_edit;  // The index of the last edit there, plus 1.
    const char *judged; // Up to here, no constant needs a change.
} upgrader;

static void add_edit(upgrader *u, size_t index, edit added) {
    APPEND(u->ir, u->edits, u->edit_count, added);
    memmove(&u->edits[index + 1], &u->edits[index], (u->edit_count - 1 - index) * sizeof added);
    u->edits[index] = added;
}

// Gives the bracket after the opcode and its flags, if a constant expression starts here.
static bool starts_constant(ir_token opcode, ir_token *bracket) {
    if (*opcode.at < 'a' || *opcode.at > 'z') return false;
    for (*bracket = zli_next_ir_token(opcode); *bracket->at > 'Z' && TOKEN_IS_ONE_OF(*bracket, FLAGS);)
        *bracket = zli_next_ir_token(*bracket);
    return *bracket->at == '(' &&
           TOKEN_IS_ONE_OF(opcode, DROPPED_PAIRS, DROPPED_OTHERS, KEPT_PAIRS, KEPT_OTHERS);
}

static ir_token after_type(ir_token now) {
    int depth = 0;
    do {
        depth += token_nesting(now);
        now = zli_next_ir_token(now);
    } while (now.at < now.limit && (depth > 0 || TOKEN_IS_ONE_OF(now, "*", "(", "addrspace")));
    return now;
}

static const char *joined(builder *ir, const char *text, const char *at, const char *end) {
    return zli_format(ir, "%s%.*s", text, (int)(end - at), at);
}

/* Leaves `now` at the expression's end. If it or a part of it is of a dropped kind, it becomes an
 * instruction, whose name is the result. That is spelled alike, but for the brackets and a second operand's
 * type. */
static const char *hoist(upgrader *u, ir_token *now, ir_token bracket) {
    builder *ir = u->ir;
    bool is_dropped = TOKEN_IS_ONE_OF(*now, DROPPED_PAIRS, DROPPED_OTHERS);
    bool is_pair = TOKEN_IS_ONE_OF(*now, DROPPED_PAIRS, KEPT_PAIRS);
    const char *text = zli_format(ir, "%.*s ", (int)(bracket.at - now->at), now->at), *done = bracket.end;
    *now = zli_next_ir_token(bracket);
    for (int depth = 0; now->at < now->limit && (depth += token_nesting(*now)) >= 0;) {
        const char *start = now->at, *part = starts_constant(*now, &bracket) ? hoist(u, now, bracket) : NULL;
        if (part) {
            text = zli_format(ir, "%s%s", joined(ir, text, done, start), part);
            done = now->end;
            is_dropped = true;
        }
        *now = zli_next_ir_token(*now);
        if (!is_pair || depth || *start != ',') continue;
        text = joined(ir, text, done, now->at);
        *now = after_type(*now);
        done = now->at;
    }
    if (!is_dropped) return NULL;
    const char *name = zli_format(ir, "%%" IMPORT_CONSTANT "%zu", u->constant_count++);
    char *line = (char *)zli_format(ir, " %s = %s ", name, joined(ir, text, done, now->at));
    for (char *at = line; (at = strchr(at, '\n'));) *at = ' ';
    add_edit(u, u->entry_edit++, (edit){u->entry, u->entry, line});
    return name;
}

static void upgrade_constant(upgrader *u, ir_token *now) {
    ir_token bracket, last = *now;
    if (now->at < u->judged || !starts_constant(*now, &bracket)) return;
    const char *name = hoist(u, &last, bracket);
    u->judged = last.end;
    if (!name) return;
    for (uint32_t line = now->line; line < last.line; line++) name = zli_format(u->ir, "%s\n", name);
    add_edit(u, u->edit_count, (edit){now->at, last.end, name});
    *now = last;
}

static void find_edits(upgrader *u, const importer *from) {
    struct item {
        const char *start, *star;
    } items[DEEPEST_LIST] = {0}; // The current one of each list that is open.
    const statement *next = from->text.statements, *last = next + from->text.count,
                    *layout = &from->text.layout;
    size_t depth = 0;
    for (ir_token now = token_first(from->data, from->size); now.at < now.limit;
         now = zli_next_ir_token(now)) {
        for (; next < last && next->at <= now.at; next++) {
            if (next->kind <= STATEMENT_DEFINITION) u->entry = NULL;
            if (next->kind <= STATEMENT_DEFINITION || u->entry) continue;
            u->entry = next->at;
            u->entry_edit = u->edit_count;
        }
        if (token_is(now, "\"\"") && layout->name == now.at + 1)
            add_edit(u, u->edit_count, (edit){layout->name, layout->name, IMPORT_USUAL_LAYOUT});
        depth += token_nesting(now) > 0;
        depth -= token_nesting(now) < 0 && depth;
        struct item *item = &items[zli_min(depth, DEEPEST_LIST - 1)];
        if (token_nesting(now) > 0 || *now.at == ',') *item = (struct item){now.end};
        if (*now.at == '*') item->star = now.at;
        if (item->start && item->star && TOKEN_IS_ONE_OF(now, "byval", "sret") &&
            *zli_next_ir_token(now).at != '(') {
            char *typed = (char *)zli_format(u->ir, "(%.*s)", (int)(item->star - item->start), item->start);
            for (char *at = typed; (at = strchr(at, '\n'));) *at = ' ';
            add_edit(u, u->edit_count, (edit){now.end, now.end, typed});
        }
        if (u->entry && depth) upgrade_constant(u, &now);
    }
}

void zli_import_upgrade_text(importer *from, zli_text *text) {
    upgrader u = {from->ir};
    find_edits(&u, from);
    const char *done = from->data;
    for (const edit *each = u.edits; each < u.edits + u.edit_count; each++) {
        zli_text_append(text, done, (size_t)(each->at - done));
        zli_text_add(text, each->text);
        done = each->end;
    }
    zli_text_append(text, done, from->size - (size_t)(done - from->data));
}
