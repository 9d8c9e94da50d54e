#include "lower/translate/standalone.h"

#include "lower/ir/ir.h"
#include "lower/targets/target.h"
#include "lower/translate/plan.h"

static value add_variable(builder *ir, const zli_variable *variable, type content, const char *name) {
    if (ir->target->check_exported_name) ir->target->check_exported_name(ir, variable->name);
    value global =
        LLVMAddGlobalInAddressSpace(ir->module, content, name, ir->target->address_space[variable->space]);
    LLVMSetAlignment(global, variable->alignment);
    LLVMSetVisibility(global, ir->target->variable_visibility);
    return global;
}

value zli_declare_variable(builder *ir, const zli_variable *variable) {
    value global = LLVMGetNamedGlobal(ir->module, variable->name);
    return global ? global
                  : add_variable(ir, variable, LLVMArrayType2(ir->i8, variable->size), variable->name);
}

// nvcc writes an address in a packed struct as eight single bytes. Gives how many references make one
// address.
static uint32_t whole_address(const zli_reference *first, uint32_t available) {
    if (first->size == 8 && first->shift == 0) return 1;
    for (uint32_t i = 0; i < 8; i++)
        if (i >= available || first[i].size != 1 || first[i].shift != 8 * i ||
            first[i].index != first->index || first[i].addend != first->addend ||
            first[i].offset != first->offset + i)
            return 0;
    return 8;
}

typedef struct fields {
    value *items;
    size_t count;
    uint64_t size;
    const uint8_t *initial;
    uint64_t initial_size;
} fields;

static void add_bytes(builder *ir, fields *content, uint64_t end) {
    uint64_t given_end = zli_min(end, content->initial_size);
    if (content->size < given_end) {
        const char *bytes = (const char *)content->initial + content->size;
        APPEND(ir, content->items, content->count,
               LLVMConstStringInContext2(ir->context, bytes, given_end - content->size, true));
        content->size = given_end;
    }
    if (content->size < end)
        APPEND(ir, content->items, content->count,
               LLVMConstNull(LLVMArrayType2(ir->i8, end - content->size)));
    content->size = end;
}

value zli_initializer(builder *ir, const zli_variable *variable, const uint8_t *initial,
                      uint64_t initial_size, reference_resolver *resolve, void *user) {
    fields content = {.initial = initial, .initial_size = initial_size};
    for (uint32_t i = 0; i < variable->reference_count; i++) {
        const zli_reference *to = &variable->references[i];
        value start = resolve(ir, to, user), addend = ir_i64(ir, to->addend);
        if (!start) continue;
        uint32_t count = whole_address(to, variable->reference_count - i);
        if (!count || to->offset < content.size)
            zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "%s holds a part of an address, so this code cannot %s",
                       variable->name, ir->standalone ? "stand alone" : "be NVVM IR");
        add_bytes(ir, &content, to->offset);
        APPEND(ir, content.items, content.count, LLVMConstGEP2(ir->i8, start, &addend, 1));
        content.size += 8;
        i += count - 1;
    }
    add_bytes(ir, &content, zli_max(variable->size, 1));
    return LLVMConstStructInContext(ir->context, content.items, (unsigned)content.count, true);
}

// A function's address is a number, which the description's bytes hold already.
static value resolve_variable(builder *ir, const zli_reference *to, void *unused) {
    (void)unused;
    if (to->is_function || !zli_is_in_state(&ir->ptx->variables[to->index])) return NULL;
    return zli_declare_variable(ir, &ir->ptx->variables[to->index]);
}

// A variable with any value but zero is written out whole, and so is the padding before it.
static void refuse_large_data(builder *ir) {
    enum { MAX_DATA_BYTES = 64 << 20 };
    uint64_t bytes = 0;
    for (const zli_variable *each = ir->ptx->variables; each < ir->ptx->variables + ir->ptx->variable_count;
         each++)
        if (zli_is_in_state(each))
            bytes = zli_align(bytes, each->alignment) + (each->initial_size ? each->size : 0);
    if (bytes <= MAX_DATA_BYTES) return;
    ir->hint = "save it as zl's own code (--emit code), which stores no zeros after a variable's last value";
    zli_refuse(ir, ZL_ERROR_LIMIT,
               "the initialised variables take %llu bytes, and the limit for code that stands alone is %d",
               (unsigned long long)bytes, MAX_DATA_BYTES);
}

void zli_define_variables(builder *ir) {
    static const uint64_t MAX_OBJECT_BYTES = 1 << 30; // Code reaches its data by 32-bit distances.
    if (ir->description->state_bytes > MAX_OBJECT_BYTES)
        zli_refuse(ir, ZL_ERROR_LIMIT,
                   "the variables take %llu bytes, and the limit for code that stands alone is %llu",
                   (unsigned long long)ir->description->state_bytes, (unsigned long long)MAX_OBJECT_BYTES);
    refuse_large_data(ir);
    if (ir->target->check_initializers) ir->target->check_initializers(ir);
    const zli_global *described = ir->description->globals;
    for (uint32_t i = 0; i < ir->ptx->variable_count; i++) {
        const zli_variable *variable = &ir->ptx->variables[i];
        if (!zli_is_in_state(variable)) continue;
        value content = zli_initializer(ir, variable, described->initial, described->initial_size,
                                        resolve_variable, NULL);
        described++;
        value declared = zli_declare_variable(ir, variable);
        LLVMSetValueName2(declared, "", 0);
        value defined = add_variable(ir, variable, LLVMTypeOf(content), variable->name);
        LLVMSetInitializer(defined, content);
        LLVMSetExternallyInitialized(defined, true);
        LLVMReplaceAllUsesWith(declared, defined);
        LLVMDeleteGlobal(declared);
    }
}
