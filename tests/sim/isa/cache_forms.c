// Decodes each chip's cache policies and cache controls, as LLVM's guide to the AMDGPU memory model uses
// them.
#include "access.h"
#include "syntax.h"

// How far the bits of an instruction take it.
typedef enum reach { REACH_UNIT, REACH_BLOCK, REACH_DEVICE } reach;

static reach take_scope(syntax *s) {
    const char *scope = take(s, "scope:SCOPE_");
    return !scope || equal(scope, "CU") ? REACH_UNIT : equal(scope, "SE") ? REACH_BLOCK : REACH_DEVICE;
}

// The hints for streaming (slc, nt, th) promise nothing. gfx942's sc0 alone still hits in the L1.
bool take_cache_policy(syntax *s, memory_fields *access) {
    take(s, "slc");
    take(s, "nt");
    const char *hint = take(s, "th:");
    bool glc = take(s, "glc"), dlc = take(s, "dlc"), sc0 = take(s, "sc0"), sc1 = take(s, "sc1");
    reach scope = take_scope(s);
    if (glc || scope == REACH_BLOCK) access->bypassed = CACHE_SCALAR | CACHE_INNER;
    if (access->atomic || sc1 || scope == REACH_DEVICE || (glc && (dlc || gpu.chip->generation != 10)))
        access->bypassed = CACHE_SCALAR | VECTOR_CACHES;
    return glc || sc0 || (hint && strstr(hint, "RETURN"));
}

static void control_caches(wave *w, const instruction *in) {
    caches_control(w, in->cache.invalidated, in->cache.writes_back, in->cache.device_scope);
}

static const struct cache_row {
    const char *prefix;
    cache_fields effect;
    bool scoped;  // Its bits say how far it reaches.
    bool counted; // It takes a place in the order of vector loads.
} rows[] = {
    {"s_dcache_inv", .effect = {CACHE_SCALAR}},
    {"s_dcache_", .effect = {0}},
    {"s_gl1_inv", .effect = {CACHE_OUTER}},
    {"s_icache_inv", .effect = {0}},
    {"buffer_wbinvl1", {CACHE_INNER, .device_scope = true}, .counted = true},
    {"buffer_gl0_inv", .effect = {CACHE_INNER}},
    {"buffer_gl1_inv", .effect = {CACHE_OUTER, .device_scope = true}},
    {"buffer_inv", {VECTOR_CACHES}, .scoped = true, .counted = true},
    {"buffer_wbl2", {.writes_back = true}, .scoped = true, .counted = true},
    {"global_inv", {VECTOR_CACHES}, .scoped = true, .counted = true},
    {"global_wbinv", {VECTOR_CACHES, .writes_back = true}, .scoped = true},
    {"global_wb", {.writes_back = true}, .scoped = true},
};

static void apply_scope(syntax *s, cache_fields *effect) {
    reach scope = take_scope(s);
    if (take(s, "sc0")) scope = REACH_BLOCK;
    if (take(s, "sc1")) scope = REACH_DEVICE;
    effect->device_scope = scope == REACH_DEVICE;
    if (scope == REACH_BLOCK) effect->invalidated &= CACHE_INNER;
    if (scope == REACH_UNIT) effect->invalidated = 0;
}

bool decode_cache_control(syntax *s, instruction *in) {
    for (const struct cache_row *row = rows; row < rows + COUNT(rows); row++) {
        if (!after(s->name, row->prefix)) continue;
        in->run = control_caches;
        in->class = *s->name == 's' ? CLASS_SMEM : CLASS_VMEM;
        in->counters = row->counted << COUNTER_VECTOR;
        in->cache = row->effect;
        if (row->scoped) apply_scope(s, &in->cache);
        return true;
    }
    return false;
}
