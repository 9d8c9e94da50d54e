/* A branch reaches 128 KiB. LLVM 22 turns a longer one into a jump through a pair of scalar registers, after
 * it has allocated registers, saved those of the caller and placed its waits. So the pair can hold the return
 * address or a caller's value, and the code that spills a pair is never waited for.
 *
 * This pass takes those jumps out of the assembly again, spills included. A branch that is then out of reach
 * goes by way of islands: short runs of s_branch, which the code around them jumps over. An s_branch changes
 * no register and no flag, so what LLVM decided before stays right. */
#include "lower/targets/amdgpu/amdgpu.h"
#include "lower/targets/amdgpu/listing.h"

#include <stdlib.h>
#include <string.h>

// Offsets are estimates, from above but for a few rare encodings. The assembler checks the true distances.
enum { INSTRUCTION_BYTES = 12, ALIGNMENT_BYTES = 64 };
enum { SITE_SPACING_BYTES = 8 << 10, HOP_BYTES = 96 << 10 }; // The rest of the reach is room for the islands.
enum { ADDRESS_INSTRUCTIONS = 6 }; // At most, from an s_getpc to the last sum that counts on its distance.

typedef struct stop { // A label, or an s_branch in an island that leads towards one.
    const char *name;
    size_t offset;
    size_t site;               // The last that is not after it.
    const struct stop *next;   // Where it jumps.
    struct stop *feeders[2];   // The stops that jump here, from before it and from after it.
    const struct stop *beside; // In the same island.
} stop;

typedef struct site { // A place where an island may go.
    const line *before;
    const stop *island;
} site;

typedef struct router {
    builder *ir;
    listing text;
    stop **stops; // By the number of a label's line.
    site *sites;
    size_t site_count, stop_count;
} router;

static bool is_branch(const line *of) {
    return !of->is_inline && (is(of, "s_branch ") || is(of, "s_cbranch_"));
}
static bool starts_block(const line *of) { return is_label(of) || zli_starts_with(of->text, "; %bb."); }

static _Noreturn void refuse(const router *code, const char *why) {
    zli_refuse(code->ir, ZL_ERROR_COMPILE, "cannot make a branch over more than 128 KiB of code safe: %s",
               why);
}

// The reload has a block of its own, which falls or branches into the true target.
static void remove_reload(const router *code, line *label) {
    unsigned reloads = 0;
    for (line *each = label + 1; each < code->text.end && !starts_block(each); each++) {
        if (!is_instruction(each) || is_branch(each)) continue;
        reloads += is(each, "v_readlane_b32");
        each->text = "";
    }
    if (reloads != 2) refuse(code, "LLVM reloads its registers in an unknown way");
}

// The jump has a block of its own too, which starts with the spill if there is one.
static void shorten_jump(const router *code, line *label) {
    line *first = label, *last = label, *target = NULL;
    while (first > code->text.lines && !starts_block(first - 1)) first--;
    for (; last < code->text.end && !is(last, "s_setpc_b64") && !starts_block(last); last++)
        if (!target) target = zli_target_of(&code->text, last);
    unsigned leading = 0, spills = 0;
    for (const line *each = first; each < label; each++) {
        leading += is_instruction(each);
        spills += is(each, "v_writelane_b32");
    }
    if (!target || last == code->text.end || starts_block(last) || (leading != 1 && spills != 2))
        refuse(code, "LLVM wrote it in an unknown way");
    if (spills) remove_reload(code, target);
    for (line *each = first; each < last; each++) // The line table needs its directives and labels.
        if (is_instruction(each) || each == label) each->text = "";
    last->text = zli_format(code->ir, "\ts_branch %.*s", (int)label_length(target->text), target->text);
}

// How many of the next instructions must follow this one directly.
static size_t followers(const line *of) {
    if (is(of, "s_clause ")) return (strtoul(strchr(of->text, ' '), NULL, 0) & 63) + 1;
    return is(of, "s_getpc_b64") ? ADDRESS_INSTRUCTIONS : is(of, "s_delay_alu");
}

static void measure(router *code) {
    size_t offset = 0, next_site = 0, bound = 0;
    for (line *each = code->text.lines; each < code->text.end; each++) {
        each->offset = offset;
        if (is_label(each)) {
            stop *label = code->stops[each - code->text.lines] = zli_allocate(code->ir, 1, sizeof *label);
            label->name = zli_format(code->ir, "%.*s", (int)label_length(each->text), each->text);
            label->offset = offset;
            label->site = code->site_count - 1;
        }
        if (zli_starts_with(each->text, "\t.p2align")) offset += ALIGNMENT_BYTES;
        if (is(each, "s_getpc_b64")) bound = 0;
        bool is_free =
            !bound && !each->is_inline && (is_instruction(each) || strstr(each->text, "#ASMSTART"));
        if (!code->site_count || (is_free && offset >= next_site)) {
            APPEND(code->ir, code->sites, code->site_count, (site){each});
            next_site = offset + SITE_SPACING_BYTES;
        }
        if (!is_instruction(each) && !each->is_inline) continue;
        bound = zli_max(bound ? bound - 1 : 0, followers(each));
        offset += INSTRUCTION_BYTES;
    }
}

static bool reaches(size_t from, size_t to) { return zli_max(from, to) - zli_min(from, to) <= HOP_BYTES; }

// The farthest stop on one side that can jump to `to`. All branches to a label share their stops.
static stop *feeder(router *code, stop *to, bool is_after) {
    if (to->feeders[is_after]) return to->feeders[is_after];
    size_t at = to->site, last = is_after ? code->site_count - 1 : 0;
    for (size_t next; at != last; at = next) {
        next = is_after ? at + 1 : at - 1;
        if (!reaches(code->sites[next].before->offset, to->offset)) break;
    }
    site *place = &code->sites[at];
    size_t offset = place->before->offset;
    if (is_after ? offset <= to->offset : offset >= to->offset)
        refuse(code, "it crosses too long a piece of inline assembly");
    stop *made = to->feeders[is_after] = zli_allocate(code->ir, 1, sizeof *made);
    *made = (stop){.name = zli_format(code->ir, ".Lhop%zu", code->stop_count++),
                   .offset = offset,
                   .site = at,
                   .next = to,
                   .beside = place->island};
    place->island = made;
    return made;
}

static void route(router *code, line *branch) {
    const line *label = zli_target_of(&code->text, branch);
    if (!label || reaches(branch->offset, label->offset)) return;
    stop *first = code->stops[label - code->text.lines];
    while (!reaches(branch->offset, first->offset)) first = feeder(code, first, branch > label);
    branch->text =
        zli_format(code->ir, "%.*s %s", (int)strcspn(branch->text, " "), branch->text, first->name);
}

static void write_island(builder *ir, const stop *island, zli_text *out) {
    if (chip_has(ir, CHIP_LDS_BRANCH_HAZARD)) zli_text_add(out, "\ts_waitcnt_vscnt null, 0x0\n");
    zli_text_format(out, "\ts_branch %s_end\n", island->name);
    for (const stop *each = island; each; each = each->beside)
        zli_text_format(out, "%s:\n\ts_branch %s\n", each->name, each->next->name);
    zli_text_format(out, "%s_end:\n", island->name);
}

static machine_code write_lines(const router *code) {
    builder *ir = code->ir;
    zli_text out = {0};
    const site *next = code->sites;
    for (const line *each = code->text.lines; each < code->text.end; each++) {
        if (next < code->sites + code->site_count && next->before == each) {
            if (next->island) write_island(ir, next->island, &out);
            next++;
        }
        zli_text_add(&out, each->text);
        if (*each->text) zli_text_add(&out, "\n");
    }
    machine_code written = {out.failed ? NULL : zli_arena_copy(zli_arena_of(ir), out.data, out.size),
                            out.size};
    zli_text_free(&out);
    zli_check_memory(ir, written.data);
    return written;
}

machine_code zli_amdgpu_chain_branches(builder *ir, const listing *text) {
    router code = {ir, *text,
                   (stop **)zli_allocate(ir, (size_t)(text->end - text->lines) + 1, sizeof(stop *))};
    for (line *each = code.text.lines; each < code.text.end; each++)
        if (!each->is_inline && zli_starts_with(each->text, LONG_BRANCH_LABEL)) shorten_jump(&code, each);
    measure(&code);
    for (line *each = code.text.lines; each < code.text.end; each++)
        if (is_branch(each)) route(&code, each);
    return write_lines(&code);
}
