// The steps from LLVM IR to PTX, in the worker.
#include "lower/driver/generator.h"
#include "lower/import/importer.h"
#include "lower/targets/target.h"
#include "parser/source.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Support.h>

// The worker does nothing else, so LLVM's global options are free to set.
static void start_llvm(builder *ir) {
    static const char *const options[] = {
        "zl-worker",
        "-disable-auto-upgrade-debug-info", // It would end the process over IR that is not valid.
        "-expand-fp-convert-bits=64",       // No library converts an i128.
        // These would take a third of the time, and the back end that follows does the same for its own
        // target.
        "-disable-lsr",
        ("-opt-disable=slsr,nary-reassociate,consthoist,mergeicmps,partially-inline-libcalls,"
         "early-machinelicm,machine-cse,machine-sink,peephole-opt,machine-scheduler"),
    };
    static bool has_started;
    zli_start_llvm(ir);
    if (has_started) return;
    has_started = true;
    ir->target->start_backend();
    LLVMParseCommandLineOptions(ZLI_COUNT(options), options, NULL);
}

static struct {
    LLVMTargetMachineRef machine;
    import_target target;
} kept; // From one job for the next. The builder owns it meanwhile.

static void take_machine(builder *ir, import_target target) {
    LLVMTargetMachineRef *machine = &ir->generator->machine;
    if (!*machine) *machine = kept.machine;
    kept.machine = NULL;
    if (*machine && !strcmp(kept.target.name, target.name) && !strcmp(kept.target.features, target.features))
        return;
    if (*machine) LLVMDisposeTargetMachine(*machine);
    *machine = zli_create_machine(ir, target.name, target.features);
    kept.target = target;
}

// An instruction becomes a load that LLVM knows nothing about, so that its users stay as they are.
static void leave_out(importer *from) {
    builder *ir = from->ir;
    EACH_VARIABLE(each, ir->module)
    if (LLVMGetInitializer(each) && !import_is_llvms(each) &&
        zli_import_place_of(from, each) <= from->head.left_out)
        LLVMSetInitializer(each, LLVMConstNull(LLVMGlobalGetValueType(each)));
    EACH_IN_MODULE(each, ir->module) {
        if (zli_import_place_of(from, each) > from->head.left_out || LLVMIsATerminatorInst(each) ||
            LLVMIsAPHINode(each) || LLVMIsALandingPadInst(each) ||
            LLVMGetTypeKind(LLVMTypeOf(each)) == LLVMTokenTypeKind)
            continue;
        zli_import_move_before(from, each);
        value anywhere = ir_to_pointer(ir, ir_i64(ir, 1 << 12), ir->pointer);
        value stand_in = LLVMGetFirstUse(each) ? ir_load(ir, LLVMTypeOf(each), anywhere) : NULL;
        if (stand_in) LLVMSetVolatile(stand_in, true);
        ir_replace(each, stand_in);
    }
    for (value each = LLVMGetFirstFunction(ir->module), next; each; each = next) {
        next = LLVMGetNextFunction(each);
        if (from->place_count + zli_import_place_of(from, each) > from->head.left_out) continue;
        LLVMReplaceAllUsesWith(each, LLVMConstNull(LLVMTypeOf(each)));
        LLVMDeleteFunction(each);
    }
}

static void generate(importer *from) {
    builder *ir = from->ir;
    LLVMMemoryBufferRef buffer;
    char *message = NULL;
    LLVMDIBuilderFinalize(from->debug);
    if (LLVMTargetMachineEmitToMemoryBuffer(ir->generator->machine, ir->module, LLVMAssemblyFile, &message,
                                            &buffer))
        from->give_up(message);
    if (ir->generator->diagnostics.size) from->give_up(ir->generator->diagnostics.data);
    zli_import_annotate(from, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
}

static void convert(builder *ir, void *user) {
    importer *from = user;
    from->ir = ir;
    from->value_places = zli_new_map(ir);
    from->symbol_places = zli_new_map(ir);
    start_llvm(ir);
    zli_import_read(from);
    if (from->head.left_out) leave_out(from);

    import_target target = zli_import_first_target(from);
    take_machine(ir, target);
    from->layout = LLVMCreateTargetDataLayout(ir->generator->machine);
    zli_import_check_calls(from);
    zli_import_convert_layout(from);
    zli_import_spell_names(from);
    zli_import_prepare(from);
    zli_import_optimize(from, target.number);
    zli_import_translate_dialect(from);
    zli_import_check(from);
    zli_import_supply_functions(from);
    zli_import_call_maths(from);
    zli_import_flatten_places(from);

    take_machine(ir, zli_import_final_target(from, target));
    generate(from);
    kept.machine = ir->generator->machine;
    ir->generator->machine = NULL;
    size_t last = from->head.left_out - (from->head.left_out > from->place_count ? from->place_count : 0);
    if (last)
        zli_import_refuse(from, zli_min(last, from->place_count), ZL_ERROR_UNSUPPORTED, "%s", from->reason);
}

zl_status zli_import_here(const char *message, size_t size, void (*give_up)(const char *reason),
                          zl_bytes **ptx, zl_error **error) {
    importer from = {.give_up = give_up};
    memcpy(&from.head, message, sizeof from.head);
    from.name = message + sizeof from.head;
    from.architecture = from.name + strlen(from.name) + 1;
    from.reason = from.architecture + strlen(from.architecture) + 1;
    from.data = from.reason + strlen(from.reason) + 1;
    from.size = size - (size_t)(from.data - message);
    from.is_bitcode = zli_is_bitcode(from.data, from.size);
    request asked = {0};
    zl_status status = zli_find_processor(&(zl_lower_options){.target = "sm_80"}, &asked.processor, error);
    if (!status) status = zli_with_builder(&asked, convert, &from, error);
    if (!status) status = zli_text_finish(&from.ptx, ptx, error);
    if (from.debug) LLVMDisposeDIBuilder(from.debug);
    if (from.layout) LLVMDisposeTargetData(from.layout);
    zli_text_free(&from.ptx);
    return status;
}
