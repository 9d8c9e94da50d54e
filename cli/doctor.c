// zl doctor: what this machine has, what it lacks, and whether a kernel really runs on it.
#include "cli.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const verdict_names[] = {"good", "note", "problem"};

// Each thread writes 3 * its index + 1.
static const char probe_ptx[] =
    ".version 7.0\n.target sm_52\n.address_size 64\n"
    ".visible .entry probe(.param .u64 out) {\n"
    "  .reg .b32 %index, %value;\n  .reg .b64 %address;\n"
    "  ld.param.u64 %address, [out];\n  mov.u32 %index, %tid.x;\n"
    "  mad.wide.u32 %address, %index, 4, %address;\n"
    "  mad.lo.u32 %value, %index, 3, 1;\n  st.u32 [%address], %value;\n  ret;\n}\n";

static void add_finding(cJSON *findings, const char *topic, zl_verdict verdict, const char *text,
                        const char *advice) {
    cJSON *finding = json_append_object(findings);
    json_add_text(finding, "topic", topic);
    json_add_text(finding, "verdict",
                  (size_t)verdict < COUNT(verdict_names) ? verdict_names[verdict] : "note");
    json_add_text(finding, "text", text);
    json_add_text(finding, "advice", advice);
}

static void add_failure(cJSON *findings, const char *topic, zl_verdict verdict, zl_error *error) {
    add_finding(findings, topic, verdict, zl_error_message(error), zl_error_hint(error));
    zl_error_free(error);
}

static bool add_machine(cJSON *findings, const char *root) {
    zl_diagnose_options options = {.size = sizeof options, .root = root};
    zl_diagnosis *diagnosis = NULL;
    if (!succeeds(zl_diagnose(&options, &diagnosis, ERROR))) return false;
    const zl_finding_info *found;
    for (size_t i = 0; (found = zl_diagnosis_finding(diagnosis, i)); i++)
        add_finding(findings, found->topic, found->verdict, found->text, found->advice);
    zl_diagnosis_free(diagnosis);
    return true;
}

// A compiler that works may still write a version of PTX that zl does not read.
static void add_compiler(cJSON *findings) {
    static const char source[] = "__global__ void probe(float *x) { x[threadIdx.x] = sqrtf(x[0]); }";
    zl_source_options options = {.size = sizeof options, .uncached = true};
    zl_bytes *compiler = NULL;
    zl_compilation *compiled = NULL;
    zl_module *module = NULL;
    zl_error *error = NULL;
    if (zl_source_compiler(NULL, &compiler, &error)) {
        add_failure(findings, "source", ZL_VERDICT_NOTE, error);
    } else if (zl_source_compile(source, strlen(source), &options, &compiled, &error) ||
               zl_parse(zl_compilation_ptx(compiled), strlen(zl_compilation_ptx(compiled)), NULL, &module,
                        &error)) {
        char *text =
            format_text("%s does not work with zl: %s", zl_bytes_data(compiler), zl_error_message(error));
        add_finding(findings, "source", ZL_VERDICT_NOTE, text,
                    "set ZL_CUDA_COMPILER to another nvrtc, nvcc or clang");
        free(text);
        zl_error_free(error);
    } else {
        add_finding(findings, "source", ZL_VERDICT_GOOD, zl_bytes_data(compiler), "");
    }
    zl_module_free(module);
    zl_compilation_free(compiled);
    zl_bytes_free(compiler);
}

static void add_tools(cJSON *findings) {
    char *llvm = format_text("LLVM %s", zl_llvm_version());
    add_finding(findings, "llvm", ZL_VERDICT_GOOD, llvm, "");
    free(llvm);

    add_compiler(findings);
    zl_bytes *folder = NULL;
    zl_error *error = NULL;
    if (zl_cache_measure(&folder, &(zl_cache_info){.size = sizeof(zl_cache_info)}, &error))
        add_failure(findings, "cache", ZL_VERDICT_NOTE, error);
    else if (zl_bytes_size(folder))
        add_finding(findings, "cache", ZL_VERDICT_GOOD, zl_bytes_data(folder), "");
    else
        add_finding(findings, "cache", ZL_VERDICT_NOTE, "off, so every run compiles its kernels",
                    "set ZL_CACHE_DIR to a folder");
    zl_bytes_free(folder);
}

static void add_settings(cJSON *findings) {
    for (char **entry = environ; *entry; entry++) {
        const char *advice = variable_advice(*entry);
        if (!advice) continue;
        char *text = format_text("%s is not understood", *entry);
        add_finding(findings, "setting", ZL_VERDICT_NOTE, text, advice);
        free(text);
    }
}

static void add_devices(cJSON *devices) {
    for (size_t i = 0; zl_device_enumerate(i); i++) {
        zl_device *device = NULL;
        if (zl_device_open(zl_device_enumerate(i), &device, NULL)) continue; // The findings give the cause.
        const zl_device_info *info = zl_device_describe(device);
        cJSON *entry = json_append_object(devices);
        json_add_text(entry, "name", info->name);
        json_add_text(entry, "product", info->product);
        json_add_text(entry, "target", info->target);
        cJSON_AddNumberToObject(entry, "memory_bytes", (double)info->memory_bytes);
        cJSON_AddNumberToObject(entry, "multiprocessors", info->multiprocessors);
        cJSON_AddNumberToObject(entry, "wave_size", info->wave_size);
        cJSON_AddNumberToObject(entry, "max_shared_bytes", info->max_shared_bytes);
        cJSON_AddNumberToObject(entry, "runtime_version", info->runtime_version);
        zl_device_free(device);
    }
}

static void add_probe(cJSON *report, cJSON *findings) {
    enum { THREADS = 96 };
    uint32_t results[THREADS] = {0};
    zl_error *error = NULL;
    zl_device *device = NULL;
    zl_program *program = NULL;
    const zl_kernel *kernel = NULL;
    zl_jit_options jit = {.size = sizeof jit, .uncached = true};
    zl_launch_options launch = {.size = sizeof launch, .grid = {1}, .block = {THREADS}};
    if (zl_device_open(NULL, &device, &error) ||
        zl_jit(device, probe_ptx, strlen(probe_ptx), &jit, &program, &error) ||
        zl_program_kernel(program, "probe", &kernel, &error) ||
        zl_run(kernel, &launch, &ZL_OUT(results, sizeof results), 1, &error)) {
        add_failure(findings, "test", ZL_VERDICT_PROBLEM, error);
    } else {
        bool right = true;
        for (uint32_t i = 0; i < THREADS; i++) right = right && results[i] == 3 * i + 1;
        char *text = format_text("a kernel ran on %s and gave %s results", zl_device_describe(device)->name,
                                 right ? "the right" : "wrong");
        add_finding(findings, "test", right ? ZL_VERDICT_GOOD : ZL_VERDICT_PROBLEM, text,
                    right ? "" : "report this with the output of zl doctor, and set ZL_DEVICE=cpu meanwhile");
        free(text);
    }
    if (device) json_add_text(report, "default_device", zl_device_describe(device)->name);
    zl_program_free(program);
    zl_device_free(device);
}

static void print_report(const cJSON *report) {
    const cJSON *item;
    printf("zl %s\n\n", json_text(report, "version"));
    cJSON_ArrayForEach(item, cJSON_GetObjectItem(report, "findings")) {
        const char *verdict = json_text(item, "verdict"), *advice = json_text(item, "advice");
        printf("%-8s %-7s %s\n", strcmp(verdict, "good") ? verdict : "ok", json_text(item, "topic"),
               json_text(item, "text"));
        if (*advice) printf("%17s-> %s\n", "", advice);
    }
    const cJSON *devices = cJSON_GetObjectItem(report, "devices");
    if (cJSON_GetArraySize(devices)) puts("\nDevices (ZL_DEVICE chooses one):");
    cJSON_ArrayForEach(item, devices) {
        const char *name = json_text(item, "name");
        printf("  %-7s %s, target %s, %.1f GiB%s\n", name, json_text(item, "product"),
               json_text(item, "target"), (double)json_number(item, "memory_bytes") / (1 << 30),
               strcmp(name, json_text(report, "default_device")) ? "" : " (the default)");
    }
}

static bool doctor(const command_line *line) {
    if (line->operands.count) return fail_usage("zl doctor takes no operand");
    const char *root = option_value(line, OPTION_ROOT);
    cJSON *report = cJSON_CreateObject();
    json_add_text(report, "version", zl_version());
    json_add_text(report, "llvm_version", zl_llvm_version());
    cJSON *findings = cJSON_AddArrayToObject(report, "findings");
    cJSON *devices = cJSON_AddArrayToObject(report, "devices");
    bool ok = add_machine(findings, root);
    if (ok && !root) {
        add_tools(findings);
        add_settings(findings);
        add_devices(devices);
        add_probe(report, findings);
    }
    if (ok) (has_option(line, OPTION_JSON) ? json_print : print_report)(report);
    cJSON_Delete(report);
    return ok;
}

const command doctor_command = {
    "doctor",
    "say what this machine has for GPUs, and what to do about what it lacks",
    "[--json]",
    "It ends by running a small kernel on the default device. The exit status is 0 whatever it finds: a "
    "script\n"
    "reads the verdicts in --json.\n",
    {OPTION_JSON, OPTION_ROOT},
    .run = doctor,
};
