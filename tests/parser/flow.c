// The control-flow graph. A block is written as FIRST+COUNT, then <predecessor and >successor, then ! if it
// leaves.
#include "zl/flow.h"

#include "testing.h"

typedef struct row {
    const char *ptx, *blocks;
} row;

static void has_blocks(void **state) {
    const row *expected = *state;
    zl_module *module = parse(expected->ptx);
    zl_flow *flow = NULL;
    assert_int_equal(zl_function_flow(module, 2, &flow, NULL), ZL_ERROR_ARGUMENT);
    assert_int_equal(zl_function_flow(module, 1, &flow, NULL), ZL_OK);
    zl_module_free(module);
    char text[256] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    const zl_block_info *block;
    for (size_t i = 0; (block = zl_flow_block(flow, i)); i++) {
        fprintf(out, "%s%u+%u", i ? " " : "", block->first_instruction, block->instruction_count);
        for (uint32_t j = 0; j < block->predecessor_count; j++) fprintf(out, "<%u", block->predecessors[j]);
        for (uint32_t j = 0; j < block->successor_count; j++) fprintf(out, ">%u", block->successors[j]);
        fputs(block->leaves ? "!" : "", out);
    }
    fclose(out);
    assert_string_equal(text, expected->blocks);
    zl_flow_free(flow);
}

#define ROW(body, blocks)                                                                                    \
    {                                                                                                        \
        "{" body "}", has_blocks, .initial_state = &(row) { IN_KERNEL(body), blocks }                        \
    }
#define N "pmevent 0; "

int main(void) {
    const struct CMUnitTest tests[] = {
        ROW("", ""),
        ROW(N "unused: call (%r1), f, (1); " N, "0+3!"),
        ROW("@%p1 bra A; " N "A: ret;", "0+1>2>1 1+1<0>2 2+1<0<1!"),
        ROW("bra.uni A; " N "A: ret;", "0+1>2 1+1>2 2+1<0<1!"),
        ROW("@%p1 bra A; A: ret;", "0+1>1 1+1<0!"),
        ROW("A: " N "@!%p1 bra A;", "0+2<0>0!"),
        ROW("A: bra A;", "0+1<0>0"),
        ROW("@%p1 bra END; trap; END:", "0+1>1! 1+1<0!"),
        ROW("@%p1 ret; @%p1 exit; @%p1 trap; exit; brkpt; " N, "0+1>1! 1+1<0>2! 2+1<1>3! 3+1<2! 4+1! 5+1!"),
        ROW("T: .branchtargets B, A, B; brx.idx %r1, T; trap; A: ret; B: ret;", "0+1>3>2 1+1! 2+1<0! 3+1<0!"),
        ROW("T: .branchtargets A; @%p1 brx.idx %r1, T; trap; A: ret;", "0+1>2>1 1+1<0! 2+1<0!"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
