/* Code generation. Code with long branches goes by way of assembly text, in which islands.c replaces them.
 * All other code goes straight to an object. */
#include "lower/driver/generator.h"
#include "lower/ir/ir.h"
#include "lower/passes/passes.h"
#include "lower/targets/amdgpu/amdgpu.h"
#include "support/elf.h"

// A function of so many LLVM instructions likely has a long branch, so the direct way is not tried first.
enum { LIKELY_LONG = 12000 };
enum { JUMP_WORDS = 12 }; // At most, from a long branch's s_getpc_b64 to its s_setpc_b64.

static bool is_likely_long(builder *ir) {
    EACH_FUNCTION(each, ir->module)
        if (LLVMCountBasicBlocks(each) > 1 && zli_count_instructions(each) >= LIKELY_LONG) return true;
    return false;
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

static bool has_long_branch(builder *ir, machine_code code, LLVMCodeGenFileType kind) {
    if (kind == LLVMAssemblyFile) return strstr(code.data, "\n" LONG_BRANCH_LABEL);
    elf_view elf;
    if (!elf_open((const uint8_t *)code.data, code.size, &elf)) return false; // The linker refuses it.
    for (size_t i = 0; i < elf.section_count; i++) {
        Elf64_Shdr section = elf_section(&elf, i);
        for (size_t at = 0; section.sh_flags & SHF_EXECINSTR && at < section.sh_size / 4; at++)
            if (is_long_branch(ir, &elf, &section, at)) return true;
    }
    return false;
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

machine_code zli_amdgpu_emit(builder *ir, LLVMCodeGenFileType kind) {
    LLVMModuleRef module = ir->module;
    LLVMSetTargetMachineAsmVerbosity(ir->generator->machine, false);
    if (!is_likely_long(ir)) {
        module = LLVMCloneModule(ir->module);
        machine_code direct = generate(ir, ir->module, kind);
        if (!has_long_branch(ir, direct, kind)) return direct;
    }
    LLVMSetTargetMachineAsmVerbosity(ir->generator->machine,
                                     true); // Only its comments show where each block starts.
    machine_code code = zli_amdgpu_chain_branches(ir, generate(ir, module, LLVMAssemblyFile));
    if (kind == LLVMObjectFile) code = assemble(ir, code);
    if (has_long_branch(ir, code, kind))
        zli_refuse(ir, ZL_ERROR_COMPILE, "the code has a jump through registers that zl cannot make safe");
    return code;
}
