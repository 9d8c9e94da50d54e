#include "lower/translate/watch.h"

#include "lower/ir/ir.h"
#include "lower/ir/primitives.h"
#include "lower/translate/plan.h"

watches *zli_watches(builder *ir) {
    if (ir->plan->watches) return ir->plan->watches;
    ir->plan->watches = zli_allocate(ir, 1, sizeof(watches));
    zli_list_arrays(ir, ir->plan->watches);
    return ir->plan->watches;
}

uint32_t zli_add_site(builder *ir, watched_site site) {
    watches *all = zli_watches(ir);
    APPEND(ir, all->sites, all->site_count, site);
    return (uint32_t)all->site_count - 1;
}

value zli_ir_mark_event(builder *ir, watched_site site, value address, value operand) {
    if (operand) site.facts.flags |= ZLI_SITE_HAS_OPERANDS;
    return zli_ir_watch_primitive(ir, zli_add_site(ir, site), address ? address : LLVMConstNull(ir->pointer),
                                  operand ? ir_resize(ir, operand, ir->i32, false) : ir_i32(ir, 0), NULL);
}

// One of those in which NVIDIA defines atomicAdd, __ldg and their kin.
static bool is_cuda_header(const char *path) {
    return path && (strstr(path, "_functions.hpp") || strstr(path, "_intrinsics.hpp") ||
                    strstr(path, "/cuda_fp16.h") || strstr(path, "/cuda_bf16.h"));
}

// The line that the user wrote. The .loc of a call comes before those of what is inlined there.
static const zli_location *users_location(const zli_function *function, const zli_instruction *instruction) {
    if (!instruction->location) return NULL;
    const zli_location *at = &function->locations[instruction->location - 1];
    while (!at->line && at > function->locations) at--; // What a compiler has merged has line 0.
    bool is_in_header = is_cuda_header(at->file);
    for (uint32_t i = function->directive_count; is_in_header && i-- > 0;) {
        const zli_directive *each = &function->directives[i];
        if (!each->is_inlined || each->instruction > instruction - function->instructions ||
            each->location.file != at->file || each->location.line != at->line)
            continue;
        at = &each->inlined_at;
        is_in_header = is_cuda_header(at->file);
    }
    return at;
}

static watched_site site_here(builder *ir, zli_watched_event event) {
    const zli_instruction *instruction = ir->instruction;
    zli_place place = zli_source_place(ir->function->source, instruction->offset);
    zli_site facts = {place.file, place.file, place.line, place.line, event};
    const zli_location *at = users_location(ir->function, instruction);
    if (at && at->file && at->line) facts.file = at->file, facts.line = at->line;
    return (watched_site){facts};
}

// It is in bounds, and a mark would stop SROA from promoting the parameter.
static bool names_parameter(const zli_instruction *instruction) {
    for (unsigned i = 0; instruction->mnemonic->space == SPACE_PARAM && i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == OPERAND_LOCAL) return true;
    return false;
}

void zli_ir_watch_access(builder *ir, const watched_access *access) {
    static const unsigned spaces[SPACE_COUNT] = {
        [SPACE_GENERIC] = ZLI_SITE_SPACES, [SPACE_GLOBAL] = ZLI_SITE_GLOBAL | ZLI_SITE_ARGUMENTS,
        [SPACE_SHARED] = ZLI_SITE_SHARED,  [SPACE_CONST] = ZLI_SITE_GLOBAL,
        [SPACE_LOCAL] = ZLI_SITE_LOCAL,    [SPACE_PARAM] = ZLI_SITE_ARGUMENTS,
    };
    if (!ir->options.checked || names_parameter(ir->instruction)) return;
    watched_site site = site_here(ir, access->event);
    uint64_t bytes = 0;
    value operand =
        ir_is_constant(access->bytes, &bytes) ? NULL : ir_resize(ir, access->bytes, ir->i32, false);
    value stored = bytes <= ZLI_MOST_VALUE_BYTES && access->space != SPACE_LOCAL ? access->stored : NULL;
    site.is_direct = access->is_direct;
    site.is_blind = access->is_blind;
    site.facts.bytes = (uint32_t)bytes;
    site.facts.alignment = (uint32_t)zli_max(access->alignment, 1);
    site.facts.flags = access->flags | spaces[access->space] | (stored ? ZLI_SITE_HAS_VALUES : 0) |
                       (operand ? ZLI_SITE_HAS_OPERANDS : 0);
    if (site.facts.flags & ZLI_SITE_SHARED) site.facts.array = zli_array_of_instruction(ir, zli_watches(ir));
    zli_ir_watch_primitive(ir, zli_add_site(ir, site), access->pointer, operand ? operand : ir_i32(ir, 0),
                           stored);
}

void zli_ir_check_access(builder *ir, zli_space space, value pointer, value size, unsigned alignment,
                         bool writes) {
    zli_watched_event event = writes ? ZLI_EVENT_WRITE : ZLI_EVENT_READ;
    zli_ir_watch_access(ir, &(watched_access){event, space, pointer, size, alignment});
}

static unsigned scope_flags(memory_scope scope) { return scope <= SCOPE_BLOCK ? ZLI_SITE_BLOCK_SCOPE : 0; }

void zli_ir_check_update(builder *ir, zli_space space, value pointer, unsigned bytes, memory_scope scope,
                         bool is_blind) {
    zli_ir_watch_access(ir, &(watched_access){ZLI_EVENT_UPDATE, space, pointer, ir_i32(ir, bytes), bytes,
                                              ZLI_SITE_STRONG | scope_flags(scope), .is_direct = true,
                                              .is_blind = is_blind});
}

// On a GPU one lane releases what all that run with it have done, so here they must have done it.
void zli_ir_watch_ordering(builder *ir, LLVMAtomicOrdering ordering, memory_scope scope) {
    if (!ir->options.checked || ordering < LLVMAtomicOrderingRelease) return;
    zli_ir_lockstep(ir);
    watched_site site = site_here(ir, ZLI_EVENT_FENCE);
    site.facts.flags = scope_flags(scope);
    zli_ir_mark_event(ir, site, NULL, NULL);
}

void zli_ir_watch(builder *ir, zli_watched_event event, value operand) {
    if (ir->options.checked) zli_ir_mark_event(ir, site_here(ir, event), NULL, operand);
}

void zli_ir_watch_allocation(builder *ir, value pointer, value bytes) {
    if (ir->options.checked) zli_ir_mark_event(ir, site_here(ir, ZLI_EVENT_ALLOCATE), pointer, bytes);
}

value zli_ir_watch_barrier(builder *ir, value barrier) {
    if (!ir->options.checked) return barrier;
    uint32_t index = zli_add_site(ir, site_here(ir, ZLI_EVENT_ARRIVE));
    zli_ir_annotate(ir, barrier, ZLI_BARRIER_SITE, VALUES(ir_i32(ir, index)));
    return barrier;
}
