#include "lower/translate/matrix/fragments.h"

#include "lower/ir/ir.h"

static const char TO_NATIVE[] = "zl.fragment.to_native.", TO_PTX[] = "zl.fragment.to_ptx.";

static const char *name_after(value x, const char *prefix) {
    return ir_calls(x, prefix) ? ir_name(ir_callee(x)) + strlen(prefix) : NULL;
}

const char *zli_conversion_to_native(value x) { return name_after(x, TO_NATIVE); }
const char *zli_conversion_to_ptx(value x) { return name_after(x, TO_PTX); }

static layout of_pairs(layout elements) {
    memmove(elements.slots, elements.slots + 1, sizeof elements.slots - sizeof *elements.slots);
    return elements;
}

// A list that is longer than its layout repeats it. NVIDIA's GPUs read only the first copy.
static value build_conversion(builder *ir, const char *name, const layout *from, const layout *to,
                              unsigned count) {
    type types[1 + MAX_CONVERTED_WORDS] = {ir->pointer};
    for (unsigned i = 0; i < count; i++) types[1 + i] = ir->i32;
    value function = zli_ir_function(ir, name, LLVMVectorType(ir->i32, count), types, 1 + count);
    zli_ir_attribute(ir, function, "memory", NULL); // None, so that an unused call is dead.
    zli_ir_attribute(ir, function, "willreturn", NULL);

    block resume = ir_here(ir);
    value thread = ir->thread;
    ir_begin(ir, function);
    fragment given = {.layout = *from};
    for (unsigned i = 0; i < count; i++) given.items[i] = LLVMGetParam(function, 1 + i);
    fragment made = zli_ir_rearrange(ir, &given, to, 0);
    for (unsigned i = zli_item_count(to); i < count; i++) made.items[i] = made.items[i - zli_item_count(to)];
    LLVMBuildRet(ir->at, ir_vector(ir, made.items, count));
    ir->thread = thread;
    ir_move_to(ir, resume);
    return function;
}

static value convert(builder *ir, fragment_form form, value list, const char *direction) {
    layout ptx = zli_wmma_layout(form.role, form.size, form.element);
    layout native = zli_native_wmma_layout(ir, form.role, form.size, form.element);
    if (memcmp(&ptx, &native, sizeof ptx) == 0) return list;
    bool is_sums = form.role == MATRIX_C;
    if (is_sums) {
        ptx = of_pairs(ptx);
        native = of_pairs(native);
    }
    unsigned total = zli_ir_width(LLVMTypeOf(list)) / 32;
    unsigned parts = is_sums ? total / zli_item_count(&ptx) : 1, count = total / parts;
    const char *name = zli_format(ir, "%s%c.m%un%u.%u.%u", direction, "abc"[form.role], form.size.m,
                                  form.size.n, zli_item_count(&ptx), count);
    value function = LLVMGetNamedFunction(ir->module, name);
    if (!function)
        function = direction == TO_PTX ? build_conversion(ir, name, &native, &ptx, count)
                                       : build_conversion(ir, name, &ptx, &native, count);

    // Whole registers are cast one by one, so that later passes can trace each to its source.
    if (ir_lanes(LLVMTypeOf(list)) != total) list = ir_bitcast(ir, list, LLVMVectorType(ir->i32, total));
    value words[MAX_CONVERTED_WORDS] = {0};
    for (unsigned part = 0; part < parts; part++) {
        value arguments[1 + MAX_CONVERTED_WORDS] = {ir->thread};
        for (unsigned i = 0; i < count; i++)
            arguments[1 + i] = ir_as_int(ir, ir_extract(ir, list, i * parts + part));
        value converted = ir_call_function(ir, function, arguments, 1 + count);
        for (unsigned i = 0; i < count; i++) words[i * parts + part] = ir_extract(ir, converted, i);
    }
    return ir_vector(ir, words, total);
}

value zli_ir_fragment_to_native(builder *ir, fragment_form form, value list) {
    return convert(ir, form, list, TO_NATIVE);
}

value zli_ir_fragment_to_ptx(builder *ir, fragment_form form, value list) {
    return convert(ir, form, list, TO_PTX);
}
