// zl compile and zl link: files in, one file out.
#include "input.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct format {
    const char *name;
    const char *ending; // Of the file that is written without -o. Text has none, and is printed.
    enum { SAVED_CODE, PTX, EMITTED } kind;
    zl_format emitted;
} format;

static const format formats[] = {
    {"code", ".zlc", .kind = SAVED_CODE},
    {"hsaco", ".hsaco", EMITTED, ZL_FORMAT_OBJECT},
    {"object", ".o", EMITTED, ZL_FORMAT_OBJECT},
    {"asm", NULL, EMITTED, ZL_FORMAT_ASSEMBLY},
    {"llvm", NULL, EMITTED, ZL_FORMAT_LLVM_TEXT},
    {"bitcode", ".bc", EMITTED, ZL_FORMAT_LLVM_BITCODE},
    {"nvvm", NULL, EMITTED, ZL_FORMAT_NVVM_TEXT},
    {"nvvm-bitcode", ".bc", EMITTED, ZL_FORMAT_NVVM_BITCODE},
    {"ptx", NULL, .kind = PTX},
};

static const format *find_format(const char *name) {
    for (size_t i = 0; i < COUNT(formats); i++)
        if (!strcmp(formats[i].name, name)) return &formats[i];
    fail_usage("--emit takes code, hsaco, object, asm, llvm, bitcode, nvvm, nvvm-bitcode or ptx, not \"%s\"",
               name);
    return NULL;
}

// Without --emit, the ending of the output's name decides.
static const char *implied_format(const command_line *line) {
    static const char *const endings[][2] = {{".hsaco", "hsaco"}, {".co", "hsaco"}, {".o", "object"},
                                             {".s", "asm"},       {".ll", "llvm"},  {".bc", "bitcode"}};
    const char *ending =
        has_option(line, OPTION_OUTPUT) ? strrchr(option_value(line, OPTION_OUTPUT), '.') : NULL;
    if (ending && !strcmp(ending, ".ptx")) return has_option(line, OPTION_TARGET) ? "asm" : "ptx";
    for (size_t i = 0; ending && i < COUNT(endings); i++)
        if (!strcmp(ending, endings[i][0])) return endings[i][1];
    return "code";
}

// As a C compiler does: the first file's name with a new ending, in the working folder.
static char *choose_path(const command_line *line, const format *chosen) {
    if (has_option(line, OPTION_OUTPUT)) return format_text("%s", option_value(line, OPTION_OUTPUT));
    if (!chosen->ending || !line->operands.count || !strcmp(line->operands.items[0], "-"))
        return format_text("-");
    const char *name = basename(line->operands.items[0]), *dot = strrchr(name, '.');
    return format_text("%.*s%s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name, chosen->ending);
}

static bool may_write(const command_line *line, const format *chosen, const char *path) {
    if (!strcmp(path, "-"))
        return !chosen->ending || !isatty(STDOUT_FILENO) ||
               fail_usage("the output is binary, so give -o FILE");
    return input_is_spared(path, line->operands.items, line->operands.count, NULL) && can_write(path);
}

static bool asks_for_no_lowering(const command_line *line) {
    static const option_id lowering[] = {OPTION_TARGET, OPTION_KERNEL, OPTION_BLOCK, CODE_OPTIONS};
    for (size_t i = 0; i < COUNT(lowering); i++)
        if (has_option(line, lowering[i]))
            return fail("saved code and a target's LLVM IR have their target and kernels already") ||
                   hint("leave out every option but -o and --emit, or start from the PTX");
    return true;
}

static bool disassemble(const zl_code *code, const char *path) {
    char *whole = format_text("%s", "");
    bool ok = true;
    for (size_t i = 0; ok && i < zl_code_object_count(code); i++) {
        zl_bytes *text = NULL;
        ok = succeeds(zl_code_disassemble(code, i, &text, ERROR));
        char *before = whole;
        whole = format_text("%s%s// Object %zu, for %s\n%s", before, i ? "\n" : "", i,
                            zl_code_object_target(code, i), ok ? zl_bytes_data(text) : "");
        free(before);
        zl_bytes_free(text);
    }
    ok = ok && write_file(path, NULL, 0, whole, strlen(whole));
    free(whole);
    return ok;
}

static bool write_bytes(const char *path, const zl_bytes *output) {
    return write_file(path, NULL, 0, zl_bytes_data(output), zl_bytes_size(output));
}

static bool write_carried_ptx(const zl_code *code, const char *path) {
    for (size_t i = 0, size = 0; i < zl_code_object_count(code); i++) {
        const char *data = zl_code_object_data(code, i, &size);
        if (!strcmp(zl_code_object_target(code, i), "ptx")) return write_file(path, NULL, 0, data, size - 1);
    }
    fail("the saved code does not carry its PTX");
    return hint("it does if it is made with --target ptx beside its other targets");
}

static bool take_lowered(const format *chosen, const input *loaded, const char *path) {
    if (loaded->emitted) return write_bytes(path, loaded->emitted);
    if (chosen->kind == EMITTED && chosen->emitted == ZL_FORMAT_ASSEMBLY)
        return disassemble(loaded->code, path);
    if (chosen->kind == PTX) return write_carried_ptx(loaded->code, path);
    if (chosen->kind != SAVED_CODE)
        return fail("code that is lowered already can only become a .zlc or assembly") ||
               hint("start from the PTX");
    zl_bytes *saved = NULL;
    bool ok = succeeds(zl_code_save(loaded->code, &saved, ERROR)) && write_bytes(path, saved);
    zl_bytes_free(saved);
    return ok;
}

static bool is_for_no_target(const format *chosen) {
    return chosen->kind == EMITTED && chosen->emitted >= ZL_FORMAT_NVVM_TEXT;
}

static bool lift(const command_line *line, const format *chosen, const input *loaded, zl_bytes **output) {
    if (has_option(line, OPTION_TARGET) || has_option(line, OPTION_BLOCK) || loaded->kernel_count > 1)
        return fail_usage("--emit %s is for every target and block, and takes one --kernel at most",
                          chosen->name);
    zl_lower_options options = {.size = sizeof options,
                                .kernel = loaded->kernel_count ? loaded->kernels[0] : NULL,
                                .lines = option_value(line, OPTION_LINES)};
    return read_isolation(line, &options) &&
           succeeds(zl_emit(loaded->module, &options, chosen->emitted, output, ERROR));
}

static bool lower(const command_line *line, const format *chosen, const input *loaded, zl_bytes **output) {
    lowering_plan plan;
    zl_code *code = NULL;
    bool ok = plan_lowering(line, loaded, &plan);
    if (ok && chosen->kind == SAVED_CODE)
        ok = plan_lower(&plan, loaded->module, &code) && succeeds(zl_code_save(code, output, ERROR));
    else if (ok && plan.count > 1)
        ok = fail_usage("--emit %s takes one --target, --kernel and --block at most", chosen->name);
    else if (ok)
        ok = succeeds(zl_emit(loaded->module, plan.rows, chosen->emitted, output, ERROR));
    if (ok && plan.device && !has_option(line, OPTION_QUIET))
        fprintf(stderr, "note: compiled for this machine's %s; --target names another\n", plan.rows->target);
    zl_code_free(code);
    plan_free(&plan);
    return ok;
}

static bool translate(const command_line *line, const format *chosen, const input *loaded, const char *path) {
    if (!loaded->module) return asks_for_no_lowering(line) && take_lowered(chosen, loaded, path);
    if (chosen->kind == PTX && loaded->compiled_ptx)
        return write_file(path, NULL, 0, loaded->compiled_ptx, strlen(loaded->compiled_ptx));
    zl_bytes *output = NULL;
    bool ok = chosen->kind == PTX ? succeeds(zl_module_print(loaded->module, &output, ERROR))
                                  : (is_for_no_target(chosen) ? lift : lower)(line, chosen, loaded, &output);
    ok = ok && write_bytes(path, output);
    zl_bytes_free(output);
    return ok;
}

// The ending of the name chose no format, and may suggest another than the one that was written.
static bool hides_saved_code(const command_line *line, const format *chosen, const char *path) {
    const char *ending = strrchr(basename(path), '.');
    return chosen->kind == SAVED_CODE && !has_option(line, OPTION_EMIT) && ending && strcmp(ending, ".zlc");
}

static bool compile_to(const command_line *line, const format *chosen) {
    char *path = choose_path(line, chosen);
    input loaded = {0};
    bool ok = may_write(line, chosen, path) &&
              input_emit(line, chosen->kind == EMITTED && !is_for_no_target(chosen) ? &chosen->emitted : NULL,
                         &loaded) &&
              input_is_spared(path, NULL, 0, &loaded) && translate(line, chosen, &loaded, path);
    if (ok && strcmp(path, "-") && !has_option(line, OPTION_OUTPUT) && !has_option(line, OPTION_QUIET))
        fprintf(stderr, "wrote %s\n", path);
    if (ok && hides_saved_code(line, chosen, path) && !has_option(line, OPTION_QUIET))
        fprintf(stderr, "note: %s holds saved code, as a .zlc does; --emit names another format\n", path);
    input_free(&loaded);
    free(path);
    return ok;
}

static bool compile(const command_line *line) {
    const format *chosen =
        find_format(has_option(line, OPTION_EMIT) ? option_value(line, OPTION_EMIT) : implied_format(line));
    if (chosen && chosen->kind == PTX && has_option(line, OPTION_TARGET))
        return fail_usage(
            "--emit ptx gives the PTX before lowering; for lowered PTX use --target sm_80 --emit asm");
    return chosen && compile_to(line, chosen);
}

static bool link_files(const command_line *line) { return compile_to(line, find_format("ptx")); }

const command compile_command = {
    "compile",
    "translate kernels ahead of time, for any GPU",
    "FILE... [--target NAME]... [--emit FORMAT] [-o FILE]",
    "Files of PTX, NVVM IR (.ll, .bc) and CUDA C++ (.cu) are linked into one module. Saved code (.zlc), and\n"
    "LLVM IR that zl made for a target, are merged into one .zlc.\n"
    "Without --target, the code is for this machine's device.\n"
    "--block makes faster code that serves only that block. A .zlc can hold several targets and blocks.\n"
    "--target all serves every GPU and CPU that zl knows. --target ptx adds the PTX, for a later chip.\n\n"
    "Formats:\n"
    "  code     a .zlc, which zl launches with no LLVM on the machine\n"
    "  hsaco    a code object that plain HIP loads (object: the same)\n"
    "  asm      the target's assembly; for sm_80, the lowered PTX; of a .zlc, its disassembly\n"
    "  nvvm     LLVM IR for no target yet, to change once and compile for any (nvvm-bitcode: in binary)\n"
    "  llvm     one target's LLVM IR, to change and hand back (bitcode: the same in binary)\n"
    "  ptx      the PTX before lowering, as the CUDA C++ compiler or the linker wrote it\n\n"
    "Examples:\n"
    "  zl compile saxpy.ptx --target gfx1100 --target gfx942 -o saxpy.zlc\n"
    "  zl compile saxpy.ptx --target all --target ptx\n"
    "  zl compile sum.cu --kernel 'sum<float>' --target gfx1100 --emit asm\n",
    {OPTION_TARGET, OPTION_EMIT, OPTION_OUTPUT, OPTION_KERNEL, OPTION_BLOCK, LOWER_OPTIONS, PASS_OPTIONS,
     OPTION_QUIET, SOURCE_OPTIONS},
    .run = compile,
};

const command link_command = {
    "link",
    "join PTX, NVVM IR and CUDA C++ files into one PTX module",
    "FILE... [-o FILE]",
    "An .extern name takes its definition from another file, and a .visible definition beats a .weak one.\n"
    "zl compile and zl run link their files in the same way.\n",
    {OPTION_OUTPUT, OPTION_QUIET, SOURCE_OPTIONS},
    .run = link_files,
};
