/* Code generation. Code with long branches, or with loops and many scalar spills, goes by way of assembly
 * text, which islands.c and anchors.c read. All other code goes straight to an object. */
#include "lower/analysis/graph.h"
#include "lower/driver/generator.h"
#include "lower/ir/ir.h"
#include "lower/passes/passes.h"
#include "lower/targets/amdgpu/listing.h"
#include "support/elf.h"

// A function of so many LLVM instructions likely needs the text, so the direct way is not tried first.
enum { LIKELY_LONG = 12000, LIKELY_SPILLING = 4000 };
enum { JUMP_WORDS = 12 }; // At most, from a long branch's s_getpc_b64 to its s_setpc_b64.

enum { MOST_ATTEMPTS = 8 }; // Anchors in a function change the registers that its callers may use.

typedef struct outlook {
    bool likely_needs_text, has_loop, has_loop_and_call;
} outlook;

static bool has_loop(builder *ir, value function) {
    graph g = zli_build_graph(ir, function);
    for (size_t i = 0; i < g.count; i++)
        if (g.nodes[i].loop) return true;
    return false;
}

static bool has_call(value function) {
    EACH_IN_FUNCTION(each, function)
        if (LLVMIsACallInst(each) && !LLVMIsAInlineAsm(LLVMGetCalledValue(each)) && !ir_calls(each, "llvm."))
            return true;
    return false;
}

static outlook look_ahead(builder *ir) {
    outlook found = {0};
    EACH_FUNCTION(each, ir->module) {
        if (LLVMCountBasicBlocks(each) <= 1) continue;
        size_t size = zli_count_instructions(each);
        bool loops = has_loop(ir, each), calls = loops && has_call(each);
        found.has_loop |= loops;
        found.has_loop_and_call |= calls;
        found.likely_needs_text |= size >= LIKELY_LONG || (loops && size >= LIKELY_SPILLING) ||
                                   (calls && !zli_amdgpu_is_kernel(each)); // It spills its return address.
    }
    return found;
}

/* Whether the words from `start` are an s_getpc_b64, a sum with a constant, and an s_setpc_b64 of the same
 * registers. A tail call is like that too, but its constant is zero until it is relocated. */
static bool is_long_branch(builder *ir, const elf_view *elf, const Elf64_Shdr *code, size_t start) {
    const uint32_t sop1 = 0xbe800000, add_literal = 0x8000ff00, destination = 0x7f0000;
    uint32_t getpc = chip_of(ir)->getpc_opcode, setpc = getpc + 1;
    uint32_t word = 0, before = 0;
    elf_entry(elf, code, start, &word, sizeof word);
    if ((word & ~destination) != (sop1 | getpc << 8)) return false;
    uint32_t pair = (word & destination) >> 16;
    bool has_distance = false;
    for (size_t i = 1; i <= JUMP_WORDS && elf_entry(elf, code, start + i, &word, sizeof word); i++) {
        if (word == (sop1 | setpc << 8 | pair)) return has_distance;
        has_distance |= before == (add_literal | pair << 16 | pair) && word;
        before = word;
    }
    return false;
}

// Whether the words from `start` are a v_writelane_b32 to a constant lane, `least` or above.
static bool writes_lane(const elf_view *elf, const Elf64_Shdr *code, size_t start, uint32_t least) {
    const uint32_t on_gfx9 = 0xd28a, on_later = 0xd761, constant_zero = 128;
    uint32_t word = 0;
    elf_entry(elf, code, start, &word, sizeof word);
    if (word >> 16 != on_gfx9 && word >> 16 != on_later) return false;
    elf_entry(elf, code, start + 1, &word, sizeof word);
    uint32_t lane = (word >> 9 & 0x1ff) - constant_zero;
    return lane >= least && lane < 64;
}

static bool is_any_spill(builder *ir, const elf_view *elf, const Elf64_Shdr *code, size_t start) {
    (void)ir;
    return writes_lane(elf, code, start, 0);
}

// Lanes are given out in order, so code with no such spill has at most one register of them.
static bool is_high_spill(builder *ir, const elf_view *elf, const Elf64_Shdr *code, size_t start) {
    return writes_lane(elf, code, start, ir->processor.wave_size / 2);
}

static bool contains(builder *ir, machine_code object, __typeof__(is_long_branch) *matches) {
    elf_view elf;
    if (!elf_open((const uint8_t *)object.data, object.size, &elf)) return false; // The linker refuses it.
    for (size_t i = 0; i < elf.section_count; i++) {
        Elf64_Shdr section = elf_section(&elf, i);
        for (size_t at = 0; section.sh_flags & SHF_EXECINSTR && at < section.sh_size / 4; at++)
            if (matches(ir, &elf, &section, at)) return true;
    }
    return false;
}

static bool has_long_branch(builder *ir, machine_code code, LLVMCodeGenFileType kind) {
    if (kind == LLVMAssemblyFile) return strstr(code.data, "\n" LONG_BRANCH_LABEL);
    return contains(ir, code, is_long_branch);
}

static bool may_lose_spills(builder *ir, outlook ahead, machine_code code, LLVMCodeGenFileType kind) {
    if (!ahead.has_loop) return false;
    if (kind == LLVMAssemblyFile) return strstr(code.data, "\tv_writelane_b32");
    return contains(ir, code, ahead.has_loop_and_call ? is_any_spill : is_high_spill);
}

// The first note is the metadata of the assembly. The second describes the empty module around it.
static void keep_first_note(machine_code object) {
    elf_view elf;
    if (!elf_open((const uint8_t *)object.data, object.size, &elf)) return;
    for (size_t i = 0; i < elf.section_count; i++) {
        Elf64_Shdr section = elf_section(&elf, i);
        Elf64_Nhdr note;
        if (section.sh_type != SHT_NOTE || !elf_entry(&elf, &section, 0, &note, sizeof note)) continue;
        section.sh_size = sizeof note + zli_align(note.n_namesz, 4) + zli_align(note.n_descsz, 4);
        memcpy(object.data + elf.header.e_shoff + i * sizeof section, &section, sizeof section);
    }
}

// LLVM's C API has no assembler, but it assembles the inline assembly of a module.
static machine_code assemble(builder *ir, machine_code assembly) {
    // The empty module defines these symbols too, as zeros, so the assembly's own get other names.
    for (char *at = assembly.data; (at = strstr(at, "amdgpu.max_num_")); at++) at[strlen("amdgpu")] = '_';
    ir->module = LLVMModuleCreateWithNameInContext("zl", ir->context);
    LLVMSetTarget(ir->module, ir->target->triple);
    zli_amdgpu_set_version(ir);
    LLVMSetModuleInlineAsm2(ir->module, assembly.data, assembly.size);
    machine_code object = zli_run_backend(ir, ir->module, LLVMObjectFile);
    keep_first_note(object);
    return object;
}

static machine_code generate(builder *ir, LLVMModuleRef module, LLVMCodeGenFileType kind) {
    ir->module = module;
    return zli_run_backend(ir, module, kind);
}

static listing generate_text(builder *ir, LLVMModuleRef module) {
    // Only its comments show where blocks start, and where registers are undefined.
    LLVMSetTargetMachineAsmVerbosity(ir->generator->machine, true);
    for (unsigned attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        LLVMModuleRef next = LLVMCloneModule(module);
        zli_amdgpu_add_anchors(ir, module);
        listing code = zli_read_listing(ir, generate(ir, module, LLVMAssemblyFile));
        if (!zli_amdgpu_ask_for_anchors(ir, &code, next)) return code;
        module = next;
    }
    zli_refuse(ir, ZL_ERROR_COMPILE, "a loop spills scalar registers in a way that zl cannot make safe");
}

machine_code zli_amdgpu_emit(builder *ir, LLVMCodeGenFileType kind) {
    LLVMModuleRef module = ir->module;
    outlook ahead = look_ahead(ir);
    if (!ahead.likely_needs_text) {
        module = LLVMCloneModule(ir->module);
        machine_code direct = generate(ir, ir->module, kind);
        if (!has_long_branch(ir, direct, kind) && !may_lose_spills(ir, ahead, direct, kind)) return direct;
    }
    listing text = generate_text(ir, module);
    machine_code code = zli_amdgpu_chain_branches(ir, &text);
    if (kind == LLVMObjectFile) code = assemble(ir, code);
    if (has_long_branch(ir, code, kind))
        zli_refuse(ir, ZL_ERROR_COMPILE, "the code has a jump through registers that zl cannot make safe");
    return code;
}
