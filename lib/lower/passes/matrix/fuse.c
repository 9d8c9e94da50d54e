/* Two mma that share A become one product of 16 columns. Sums stay in the hardware's layout from one product
 * to the next, and through the iterations of a loop. Each call is replaced by new code, and PTX's layout is
 * made again only for the other users of the result. */
#include "lower/passes/matrix/fuse.h"

#include "lower/ir/primitives.h"
#include "lower/translate/plan.h"

enum { SUMS = 4, SEARCHED_PARTNERS = 64 };

typedef struct tile { // One call of a helper for a matrix unit.
    value call;
    const matrix_helper *helper;
    product product;
    const node *home;
    size_t number;       // In the order of the blocks and their instructions.
    struct tile *anchor; // The new code stands before this one's call. NULL until it is made.
    fragment result;
    const node *converted_at; // The exit of a loop that has `converted`.
    fragment converted;
} tile;

typedef struct carried { // Loop-carried sums.
    value phis[SUMS];
    fragment native;
    const layout *ptx;
    const node *header;
    const tile *last;
} carried;

typedef struct fuser {
    builder *ir;
    graph g;
    const bool *is_partial;
    const node **exits; // By a header's index: the loop's one exit, if the whole warp stays converged in it.
    tile **tiles;
    carried *carried;
    size_t count, carried_count;
    zli_map *by_call, *by_phi, *loaded;
} fuser;

static bool is_mma(const tile *of) { return of->product.shape.m == 16 && of->product.shape.n == 8; }

static tile *maker_of(const fuser *f, value x, unsigned *index) {
    value call = ir_vector_of(x, index);
    return call ? zli_recall_pointer(f->by_call, call) : NULL;
}

// The mma that these are the whole result of, or NULL.
static tile *maker_of_all(const fuser *f, const value sums[SUMS]) {
    tile *makers[SUMS];
    for (unsigned i = 0, index = 0; i < SUMS; i++) {
        makers[i] = maker_of(f, sums[i], &index);
        if (!makers[i] || makers[i] != makers[0] || index != i) return NULL;
    }
    return is_mma(makers[0]) ? makers[0] : NULL;
}

// A lane that enters such a loop runs the mma once in every iteration, and PTX has all lanes run it together.
static void note_loop(fuser *f, const node *home) {
    const node *header = home->loop, *exit = NULL;
    if (!header || f->exits[header->index] || !zli_dominates(home, header->latch)) return;
    for (size_t i = 0; i < header->member_count; i++) {
        const node *from = header->members[i];
        for (size_t k = 0; k < from->successor_count; k++) {
            if (zli_is_in_loop(from->successors[k], header)) continue;
            if (exit || from->loop != header || !zli_dominates(home, from) ||
                !zli_dominates(from, header->latch))
                return;
            exit = from->successors[k];
        }
    }
    f->exits[header->index] = exit;
}

static void find_tiles(fuser *f) {
    for (const node *home = f->g.nodes; home < f->g.nodes + f->g.count; home++) {
        EACH_INSTRUCTION(call, home->block) {
            const matrix_helper *helper = zli_matrix_helper_of(f->ir, call);
            if (!helper || !helper->unit) continue;
            value arguments[MAX_HELPER_ARGUMENTS];
            for (unsigned i = 1; i < LLVMGetNumArgOperands(call); i++)
                arguments[i - 1] = LLVMGetOperand(call, i);
            tile *found = zli_allocate(f->ir, 1, sizeof *found);
            *found = (tile){call, helper, zli_product_of(helper, arguments), home, .number = f->count};
            APPEND(f->ir, f->tiles, f->count, found);
            zli_remember(f->ir, f->by_call, call, (uintptr_t)found);
            note_loop(f, home);
        }
    }
}

static fragment to_native(builder *ir, const fragment *sums) {
    bool are_alike = true;
    for (unsigned i = 0; i < SUMS; i++)
        are_alike &= LLVMIsConstant(sums->items[i]) && sums->items[i] == sums->items[0];
    fragment native = are_alike ? *sums : zli_ir_rearrange(ir, sums, &zli_tile_layout, 0);
    native.layout = zli_tile_layout;
    return native;
}

static fragment as_sums(builder *ir, fragment sums, type of) {
    for (unsigned i = 0; i < SUMS; i++) sums.items[i] = ir_bitcast(ir, sums.items[i], of);
    return sums;
}

// If the accumulator is a loop-carried phi that an mma feeds, makes a second phi in the hardware's layout, so
// that no iteration converts it. The back edge's value is added once that mma has been emitted.
static const carried *carry(fuser *f, const tile *user, const fragment *sums) {
    builder *ir = f->ir;
    const node *header = user->home->loop;
    if (!header || !f->exits[header->index]) return NULL;
    carried made = {.header = header, .ptx = &user->product.d};
    fragment first = *sums;
    value again[SUMS];
    for (unsigned i = 0; i < SUMS; i++) {
        value phi = made.phis[i] = ir_without_bitcasts(sums->items[i]);
        if (!LLVMIsAPHINode(phi) || LLVMGetInstructionParent(phi) != header->block ||
            zli_recall(f->by_phi, phi))
            return NULL;
        unsigned back = LLVMGetIncomingBlock(phi, 1) == header->latch->block;
        again[i] = LLVMGetIncomingValue(phi, back);
        first.items[i] = LLVMGetIncomingValue(phi, !back);
    }
    if (!(made.last = maker_of_all(f, again))) return NULL;
    block before = header->dominator->block;
    ir_move_before(ir, LLVMGetBasicBlockTerminator(before));
    first = as_sums(ir, first, LLVMTypeOf(sums->items[0]));
    made.native = to_native(ir, &first);
    for (unsigned i = 0; i < SUMS; i++) {
        ir_move_before(ir, made.phis[i]);
        value phi = LLVMBuildPhi(ir->at, LLVMTypeOf(made.native.items[i]), "");
        LLVMAddIncoming(phi, &made.native.items[i], &before, 1);
        made.native.items[i] = phi;
        zli_remember(ir, f->by_phi, made.phis[i], 1);
    }
    APPEND(ir, f->carried, f->carried_count, made);
    return &f->carried[f->carried_count - 1];
}

// Whether these sums exist in the hardware's layout already. Leaves the builder at the anchor.
static bool find_native(fuser *f, const tile *user, const fragment *sums, fragment *found) {
    const tile *maker = maker_of_all(f, sums->items);
    const carried *round = maker ? NULL : carry(f, user, sums);
    ir_move_before(f->ir, user->anchor->call);
    if (maker) *found = as_sums(f->ir, maker->result, LLVMTypeOf(sums->items[0]));
    if (round) *found = round->native;
    return maker || round;
}

// Attention scales its sums between products. All tiles of a row share the factors, so those are converted.
static bool find_scaled(fuser *f, const tile *user, fragment *found) {
    fragment factors[] = {user->product.c, user->product.c};
    for (unsigned i = 0; i < SUMS; i++) {
        value scaled = LLVMIsABinaryOperator(ir_without_bitcasts(user->product.c.items[i]));
        if (!scaled || LLVMGetInstructionOpcode(scaled) != LLVMFMul ||
            LLVMTypeOf(scaled) != LLVMTypeOf(user->product.c.items[i]))
            return false;
        for (unsigned side = 0; side < 2; side++) factors[side].items[i] = LLVMGetOperand(scaled, side);
    }
    for (unsigned side = 0; side < 2; side++) {
        if (!find_native(f, user, &factors[side], found)) continue;
        fragment scale = to_native(f->ir, &factors[!side]);
        for (unsigned i = 0; i < SUMS; i++) found->items[i] = ir_fmul(f->ir, found->items[i], scale.items[i]);
        return true;
    }
    return false;
}

static fragment native_sums(fuser *f, const tile *user) {
    fragment found;
    if (find_native(f, user, &user->product.c, &found) || find_scaled(f, user, &found)) return found;
    return to_native(f->ir, &user->product.c);
}

static void append_columns(fragment *to, const fragment *more, unsigned bit) {
    unsigned count = zli_item_count(&to->layout);
    for (unsigned i = 0; i < count; i++) to->items[count + i] = more->items[i];
    zli_add_slot(&to->layout, bit);
}

// The product waits for its partner, and for the new code of what it adds to.
static tile *anchor_of(const fuser *f, tile *first, tile *second) {
    tile *anchor = second ? second : first;
    const tile *members[] = {first, anchor};
    for (size_t i = 0; i < ZLI_COUNT(members); i++) {
        const tile *maker = maker_of_all(f, members[i]->product.c.items);
        if (maker && maker->anchor->number > anchor->number) anchor = maker->anchor;
    }
    return anchor;
}

static void emit_mma(fuser *f, tile *first, tile *second) {
    builder *ir = f->ir;
    const matrix_unit *unit = first->helper->unit;
    product of = first->product;
    first->anchor = anchor_of(f, first, second);
    of.c = native_sums(f, first);
    if (second) {
        second->anchor = first->anchor;
        fragment more = native_sums(f, second);
        append_columns(&of.c, &more, ITEM(3));
        append_columns(&of.b, &second->product.b, LINE(3));
        of.shape.n *= 2;
    }
    of.d = of.c.layout;
    const node *loop = first->home->loop;
    block header = loop && f->exits[loop->index] ? loop->block : NULL;
    zli_reload_operand(ir, f->loaded, &of.a, &unit->a, header);
    zli_reload_operand(ir, f->loaded, &of.b, &unit->b, header);
    ir_move_before(ir, first->anchor->call);
    fragment d = zli_multiply_on_unit(ir, unit, &of);
    for (unsigned i = 0; i < zli_item_count(&d.layout); i++)
        (i < SUMS ? first : second)->result.items[i % SUMS] = d.items[i];
    first->result.layout = zli_tile_layout;
    if (second) second->result.layout = zli_tile_layout;
}

static bool can_pair(const fuser *f, const tile *first, const tile *second) {
    if (second->anchor || second->helper != first->helper) return false;
    for (unsigned i = 0; i < zli_item_count(&first->product.a.layout); i++)
        if (first->product.a.items[i] != second->product.a.items[i]) return false;
    const tile *maker = maker_of_all(f, second->product.c.items);
    return !maker || maker->anchor;
}

// Tiles from `start` to `end` are in one block, and nothing but other tiles' sums uses them until the end.
static void emit_window(fuser *f, size_t start, size_t end) {
    for (size_t i = start; i < end; i++) {
        tile *first = f->tiles[i], *second = NULL;
        if (first->anchor) continue;
        first->product.is_whole_wave = !f->is_partial[first->home->index];
        if (!is_mma(first)) {
            first->anchor = first;
            ir_move_before(f->ir, first->call);
            first->result = zli_multiply_on_unit(f->ir, first->helper->unit, &first->product);
            continue;
        }
        for (size_t k = i + 1; k < end && k < i + SEARCHED_PARTNERS && !second; k++)
            if (can_pair(f, first, f->tiles[k])) second = f->tiles[k];
        emit_mma(f, first, second);
    }
}

static bool only_renames(value instruction) {
    return LLVMIsABitCastInst(instruction) || LLVMIsAExtractElementInst(instruction);
}

static bool needs_window(const fuser *f, value instruction, size_t start) {
    if (only_renames(instruction) || LLVMIsAPHINode(instruction)) return false;
    const tile *own = zli_recall_pointer(f->by_call, instruction);
    bool is_chained = own && is_mma(own) && maker_of_all(f, own->product.c.items);
    int count = is_chained ? (int)LLVMGetNumArgOperands(instruction) - SUMS : LLVMGetNumOperands(instruction);
    for (int i = 0; i < count; i++) {
        value x = LLVMGetOperand(instruction, (unsigned)i);
        while (only_renames(x)) x = LLVMGetOperand(x, 0);
        const tile *maker = zli_recall_pointer(f->by_call, x);
        if (maker && maker->number >= start) return true;
    }
    return false;
}

// Gives the first tile after the block of tile `start`.
static size_t emit_block(fuser *f, size_t start) {
    size_t end = start;
    for (value each = f->tiles[start]->call; each; each = LLVMGetNextInstruction(each)) {
        if (LLVMIsATerminatorInst(each) || needs_window(f, each, start)) {
            emit_window(f, start, end);
            start = end;
        }
        end += zli_recall(f->by_call, each) != 0;
    }
    return end;
}

static void erase_if_unused(value x) {
    for (LLVMUseRef use = LLVMGetFirstUse(x), next; use; use = next) {
        next = LLVMGetNextUse(use);
        if (only_renames(LLVMGetUser(use))) erase_if_unused(LLVMGetUser(use));
    }
    if (!LLVMGetFirstUse(x) && only_renames(x)) LLVMInstructionEraseFromParent(x);
}

static void close_loop(builder *ir, const carried *round) {
    block latch = round->header->latch->block;
    ir_move_before(ir, LLVMGetBasicBlockTerminator(latch));
    fragment again = as_sums(ir, round->last->result, LLVMTypeOf(round->native.items[0]));
    for (unsigned i = 0; i < SUMS; i++) LLVMAddIncoming(round->native.items[i], &again.items[i], &latch, 1);
    ir_move_after(ir, round->phis[0]);
    fragment ptx = zli_ir_rearrange(ir, &round->native, round->ptx, 0);
    for (unsigned i = 0; i < SUMS; i++)
        ptx.items[i] = ir_bitcast(ir, ptx.items[i], LLVMTypeOf(round->phis[i]));
    for (unsigned i = 0; i < SUMS; i++) ir_replace(round->phis[i], ptx.items[i]);
}

// LLVM will not move a permute out of a loop, so what is used only after it is converted there.
static void convert_at_exit(fuser *f, const node *exit) {
    builder *ir = f->ir;
    value phi = LLVMGetFirstInstruction(exit->block);
    if (!LLVMIsAPHINode(phi)) return;
    ir_move_after(ir, phi);
    for (value next; LLVMIsAPHINode(phi); phi = next) {
        next = LLVMGetNextInstruction(phi);
        unsigned index;
        tile *maker = maker_of(f, LLVMGetIncomingValue(phi, 0), &index);
        if (!maker || !is_mma(maker)) continue;
        if (maker->converted_at != exit)
            maker->converted = zli_ir_rearrange(ir, &maker->result, &maker->product.d, 0);
        maker->converted_at = exit;
        ir_replace(phi, ir_bitcast(ir, maker->converted.items[index], LLVMTypeOf(phi)));
    }
}

// What took the result apart may stand before the new code, so it moves along.
static void move_renames(builder *ir, value x) {
    EACH_USE(use, x) {
        value user = LLVMGetUser(use);
        if (!only_renames(user)) continue;
        ir_bring(ir, user);
        move_renames(ir, user);
    }
}

static void replace_call(builder *ir, const tile *done) {
    erase_if_unused(done->call);
    if (!LLVMGetFirstUse(done->call)) return;
    ir_move_before(ir, done->anchor->call);
    fragment ptx = zli_ir_rearrange(ir, &done->result, &done->product.d, 0);
    value vector = ir_vector(ir, ptx.items, zli_item_count(&ptx.layout));
    move_renames(ir, done->call);
    LLVMReplaceAllUsesWith(done->call, vector);
}

void zli_fuse_matrices(builder *ir, value body) {
    const matrix_helper *helper = ir->plan->matrix_helpers;
    while (helper && !helper->unit) helper = helper->next;
    if (!helper) return;
    ir->thread = LLVMGetFirstParam(body);
    fuser f = {.ir = ir, .g = zli_build_graph(ir, body)};
    f.is_partial = zli_find_partial_waves(ir, &f.g);
    f.exits = zli_allocate(ir, f.g.count, sizeof *f.exits);
    f.by_call = zli_new_map(ir), f.by_phi = zli_new_map(ir), f.loaded = zli_new_map(ir);
    find_tiles(&f);
    for (size_t i = 0; i < f.count;) i = emit_block(&f, i);

    // The calls stay as landmarks for a while, but must no longer keep each other's results alive.
    for (size_t i = 0; i < f.count; i++) {
        value call = f.tiles[i]->call;
        for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
            LLVMSetOperand(call, k, LLVMGetPoison(LLVMTypeOf(LLVMGetOperand(call, k))));
    }
    for (size_t i = 0; i < f.carried_count; i++) close_loop(ir, &f.carried[i]);
    for (size_t i = 0; i < f.g.count; i++)
        if (f.exits[i]) convert_at_exit(&f, f.exits[i]);
    for (size_t i = 0; i < f.count; i++) replace_call(ir, f.tiles[i]);
    for (size_t i = 0; i < f.count; i++) LLVMInstructionEraseFromParent(f.tiles[i]->call);
}
