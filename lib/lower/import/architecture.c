// Chooses the architecture and the version of PTX for which the back end takes all that the module uses.
#include "lower/import/importer.h"

#define USUAL "+ptx85"
#define LATER "+ptx88"
#define NEWEST "+ptx90"

// clang-format off
static const import_target targets[] = {
    {"sm_20", USUAL, 20}, {"sm_21", USUAL, 21}, {"sm_30", USUAL, 30}, {"sm_32", USUAL, 32}, {"sm_35", USUAL, 35}, {"sm_37", USUAL, 37},
    {"sm_50", USUAL, 50}, {"sm_52", USUAL, 52}, {"sm_53", USUAL, 53},
    {"sm_60", USUAL, 60}, {"sm_61", USUAL, 61}, {"sm_62", USUAL, 62},
    {"sm_70", USUAL, 70}, {"sm_72", USUAL, 72}, {"sm_75", USUAL, 75},
    {"sm_80", USUAL, 80}, {"sm_86", USUAL, 86}, {"sm_87", USUAL, 87}, {"sm_88", NEWEST, 88}, {"sm_89", USUAL, 89},
    {"sm_90", USUAL, 90}, {"sm_90a", USUAL, 90},
    {"sm_100", LATER, 100}, {"sm_100f", LATER, 100}, {"sm_100a", LATER, 100},
    {"sm_101", LATER, 101}, {"sm_101f", LATER, 101}, {"sm_101a", LATER, 101},
    {"sm_103", LATER, 103}, {"sm_103f", LATER, 103}, {"sm_103a", LATER, 103},
    {"sm_110", NEWEST, 110}, {"sm_110f", NEWEST, 110}, {"sm_110a", NEWEST, 110},
    {"sm_120", LATER, 120}, {"sm_120f", LATER, 120}, {"sm_120a", LATER, 120},
    {"sm_121", LATER, 121}, {"sm_121f", LATER, 121}, {"sm_121a", LATER, 121},
};

// The host tries these in turn if the back end fails. The last still has shuffles without a mask.
static const import_target fallbacks[ZLI_FALLBACK_ARCHITECTURES] = {
    {"sm_80", USUAL, 80}, {"sm_89", LATER, 89}, {"sm_90", LATER, 90}, {"sm_90a", LATER, 90},
    {"sm_100a", LATER, 100}, {"sm_120a", LATER, 120}, {"sm_70", "+ptx63", 70},
};

// Parts of the names of common intrinsics. These spare the host its tries.
static const struct { const char *part, *architecture; } needs[] = {
    {".match.", "sm_70"}, {".nanosleep", "sm_70"}, {".wmma.", "sm_80"}, {".mma.", "sm_80"}, {".ldmatrix.", "sm_80"},
    {".redux.", "sm_80"}, {".cp.async.", "sm_80"}, {".mbarrier.", "sm_80"}, {"bf16", "sm_80"},
    {"e4m3", "sm_89"}, {"e5m2", "sm_89"},
    {"cluster", "sm_90"}, {".bulk.", "sm_90"}, {".elect.", "sm_90"}, {".stmatrix.", "sm_90"}, {".mapa", "sm_90"},
    {".griddepcontrol.", "sm_90"}, {".wgmma.", "sm_90a"}, {".setmaxnreg.", "sm_90a"}, {".tcgen05.", "sm_100a"},
};
// clang-format on

static const import_target *find(const char *name) {
    for (size_t i = 0; i < ZLI_COUNT(targets); i++)
        if (strcmp(name, targets[i].name) == 0) return &targets[i];
    return NULL;
}

static const import_target *later(const import_target *a, const import_target *b) {
    return !a || (b && b > a) ? b : a;
}

static const char *stated_text(importer *from, value function, const char *name) {
    LLVMAttributeRef attribute = ir_find_attribute(function, name);
    unsigned length = 0;
    const char *text = attribute ? LLVMGetStringAttributeValue(attribute, &length) : NULL;
    return length ? zli_format(from->ir, "%.*s", (int)length, text) : "";
}

static const char *later_version(const char *a, const char *b) { return !a || strcmp(b, a) > 0 ? b : a; }

static import_target with_stated_version(const importer *from, import_target target) {
    target.features = later_version(from->stated_features, target.features);
    return target;
}

static const import_target *take_stated(importer *from) {
    static const char *const attributes[] = {"target-cpu", "target-features", "tune-cpu"};
    static const char *const versions[] = {"+ptx86", "+ptx87", LATER, NEWEST};
    const import_target *stated = NULL;
    EACH_FUNCTION(each, from->ir->module) {
        stated = later(stated, find(stated_text(from, each, "target-cpu")));
        const char *features = stated_text(from, each, "target-features");
        for (size_t i = 0; i < ZLI_COUNT(versions); i++)
            if (strstr(features, versions[i]))
                from->stated_features = later_version(from->stated_features, versions[i]);
        for (size_t i = 0; i < ZLI_COUNT(attributes); i++)
            LLVMRemoveStringAttributeAtIndex(each, LLVMAttributeFunctionIndex, attributes[i],
                                             (unsigned)strlen(attributes[i]));
    }
    return stated;
}

import_target zli_import_first_target(importer *from) {
    const import_target *stated = take_stated(from);
    const char *asked = from->architecture;
    if (!*asked) return with_stated_version(from, stated ? *stated : *find("sm_80"));
    if (zli_starts_with(asked, "compute_")) asked = zli_format(from->ir, "sm_%s", asked + strlen("compute_"));
    if (find(asked)) return with_stated_version(from, *find(asked));
    from->ir->hint = "name one from sm_20 to sm_121a, such as sm_80";
    zli_import_refuse(from, 0, ZL_ERROR_ARGUMENT, "unknown architecture \"%.100s\"", from->architecture);
}

static bool has_cluster(value function) {
    return ir_find_attribute(function, "nvvm.cluster_dim") ||
           ir_find_attribute(function, "nvvm.maxclusterrank");
}

import_target zli_import_final_target(importer *from, import_target first) {
    if (*from->architecture) return first;
    if (from->head.fallback) return fallbacks[from->head.fallback - 1];
    const import_target *chosen = find(first.name);
    bool lacks_mask = false;
    EACH_FUNCTION(each, from->ir->module) {
        const char *name = ir_name(each);
        if (has_cluster(each)) chosen = later(chosen, find("sm_90")); // Or the back end would drop it.
        if (!LLVMGetFirstUse(each) || !zli_starts_with(name, "llvm.nvvm.")) continue;
        lacks_mask |= (strstr(name, ".shfl.") || strstr(name, ".vote.")) && !strstr(name, ".sync");
        for (size_t i = 0; i < ZLI_COUNT(needs); i++)
            if (strstr(name, needs[i].part)) chosen = later(chosen, find(needs[i].architecture));
    }
    return lacks_mask && chosen->number >= 70 ? fallbacks[ZLI_FALLBACK_ARCHITECTURES - 1]
                                              : with_stated_version(from, *chosen);
}
