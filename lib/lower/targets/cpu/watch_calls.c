// Makes the calls of abi/watch.h, and the constants that they take.
#include "lower/targets/cpu/watch.h"
#include "lower/translate/plan.h"

static value constant_struct(builder *ir, const value *pointers, size_t pointer_count, const uint32_t *words,
                             size_t word_count) {
    value fields[sizeof(zli_site) / sizeof(uint32_t)];
    for (size_t i = 0; i < pointer_count; i++) fields[i] = pointers[i];
    for (size_t i = 0; i < word_count; i++) fields[pointer_count + i] = ir_i32(ir, words[i]);
    return LLVMConstStructInContext(ir->context, fields, (unsigned)(pointer_count + word_count), false);
}
#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

// Its address is its identity, so it must not be merged with an equal one.
static value add_constant(builder *ir, value content) {
    value global = LLVMAddGlobal(ir->module, LLVMTypeOf(content), "zl.watched");
    LLVMSetInitializer(global, content);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, sizeof(void *));
    return global;
}

static value add_array(builder *ir, value *items, size_t count) {
    return count ? add_constant(ir, LLVMConstArray2(LLVMTypeOf(items[0]), items, count))
                 : LLVMConstNull(ir->pointer);
}

static value site_constant(builder *ir, watched_site *site) {
    const zli_site *s = &site->facts;
    if (site->constant) return site->constant;
    value file = zli_ir_string(ir, s->file ? s->file : ""),
          ptx = zli_ir_string(ir, s->ptx_file ? s->ptx_file : "");
    value content = constant_struct(ir, VALUES(file, ptx),
                                    WORDS(s->line, s->ptx_line, s->event, s->flags, s->number, s->bytes,
                                          s->alignment, s->lead, s->unused, s->array, s->argument, 0));
    return site->constant = add_constant(ir, content);
}

static value load_watcher(builder *ir) {
    return ir_load(
        ir, ir->pointer,
        ir_offset(ir, zli_ir_pointer(ir, POINTER_CPU_BLOCK), ir_i32(ir, offsetof(zli_cpu_block, watcher))));
}

static void pass(builder *ir, value watcher, size_t offset, value x) {
    LLVMSetAlignment(ir_store(ir, x, ir_offset(ir, watcher, ir_i32(ir, (int64_t)offset))), sizeof(uint32_t));
}

value zli_call_checker(builder *ir, value mark, const watched_group *group) {
    watched_site *site = site_of(ir, mark);
    if (!LLVMGetFirstUse(mark) && site->facts.event == ZLI_EVENT_READ)
        site->facts.flags &= ~(uint32_t)ZLI_SITE_TRACKED;
    uint32_t flags = site->facts.flags;
    value watcher = load_watcher(ir);
    if (group->addresses) pass(ir, watcher, offsetof(zli_lanes, addresses), group->addresses);
    if (flags & ZLI_SITE_HAS_OPERANDS) pass(ir, watcher, offsetof(zli_lanes, operands), group->operands);
    if (flags & ZLI_SITE_HAS_TAINTS) pass(ir, watcher, offsetof(zli_lanes, taints), group->taints);
    if (flags & ZLI_SITE_HAS_VALUES) pass(ir, watcher, offsetof(zli_lanes, values), group->values);
    value first = ir_and(ir, zli_ir_thread_in_block(ir), ir_i32(ir, -(int64_t)group->lanes));
    value address = ir_from_pointer(ir, group->address, ir->i64);
    value taints =
        zli_ir_call(ir, "zli_watch_event", ir->pointer,
                    VALUES(watcher, site_constant(ir, site), address, group->step, first, group->mask));
    zli_ir_attribute(ir, ir_callee(taints), "nounwind", NULL);
    taints = ir_load(ir, group->lanes > 1 ? LLVMVectorType(ir->i32, group->lanes) : ir->i32, taints);
    LLVMSetAlignment(taints, sizeof(uint32_t));
    return taints;
}

value zli_resolve_mark(builder *ir, value mark) {
    bool has_value = site_of(ir, mark)->facts.flags & ZLI_SITE_HAS_VALUES;
    watched_group one = {.address = ir_argument(mark, WATCH_ADDRESS),
                         .step = ir_i32(ir, 0),
                         .operands = ir_argument(mark, WATCH_OPERAND),
                         .taints = ir_argument(mark, WATCH_TAINT),
                         .values = has_value ? ir_argument(mark, WATCH_VALUE) : NULL,
                         .mask = ir_i32(ir, 1),
                         .lanes = 1};
    return zli_call_checker(ir, mark, &one);
}

static value kernel_constant(builder *ir, const watches *all) {
    value *arrays = zli_allocate(ir, all->array_count + 1, sizeof(value));
    value *targets = zli_allocate(ir, all->target_count + 1, sizeof(value));
    for (size_t i = 0; i < all->array_count; i++) {
        const zli_variable *each = all->arrays[i];
        bool is_dynamic = zli_is_dynamic_shared(each);
        uint32_t offset = is_dynamic ? 0 : (uint32_t)zli_recall(ir->plan->offsets, each) - 1;
        arrays[i] = constant_struct(ir, VALUES(zli_ir_string(ir, each->name)),
                                    WORDS(offset, is_dynamic ? 0 : (uint32_t)each->size));
    }
    for (size_t i = 0; i < all->target_count; i++) targets[i] = ir_i32(ir, all->targets[i]);
    value lists[2] = {add_array(ir, arrays, all->array_count)};
    lists[1] = add_array(ir, targets, all->target_count);
    return add_constant(ir,
                        constant_struct(ir, lists, ZLI_COUNT(lists),
                                        WORDS((uint32_t)all->array_count, (uint32_t)all->target_count,
                                              all->writes_anywhere, all->access_count, all->barrier_count)));
}

void zli_begin_watching(builder *ir) {
    static const zli_id_kind ids[] = {ID_STATIC_SHARED_BYTES, ID_DYNAMIC_SHARED_BYTES, ID_SHARED_STRIDE,
                                      ID_CLUSTER_BLOCKS};
    if (!ir->options.checked) return;
    value arguments[3 + ZLI_COUNT(ids)] = {load_watcher(ir)};
    arguments[1] = kernel_constant(ir, zli_watches(ir));
    arguments[2] = ir_from_pointer(ir, zli_ir_pointer(ir, POINTER_SHARED), ir->i64);
    for (size_t i = 0; i < ZLI_COUNT(ids); i++) arguments[3 + i] = zli_ir_id(ir, ids[i]);
    zli_ir_call(ir, "zli_watch_begin", ir->none, arguments, ZLI_COUNT(arguments));
}
