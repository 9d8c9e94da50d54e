#include "exec/device/machine.h"

#include "code/chips.h"
#include "os/folder.h"
#include "support/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// WSL hides the PCI devices, but a processor with a GPU inside gives that away by its family and model.
static const struct {
    uint8_t family, model;
    char target[8];
} by_processor[] = {
    {23, 17, "gfx902"},   {23, 24, "gfx902"},   {23, 32, "gfx909"},  {23, 96, "gfx90c"},
    {23, 104, "gfx90c"},  {23, 160, "gfx1037"}, {25, 80, "gfx90c"},  {25, 68, "gfx1035"},
    {25, 116, "gfx1103"}, {25, 117, "gfx1103"}, {26, 36, "gfx1150"}, {26, 112, "gfx1151"},
};

// The start of a file, or "" if it cannot be read.
ZLI_PRINTF(3, 4) static const char *read_start(char *text, size_t size, const char *format, ...) {
    char path[ZLI_PATH_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return zli_path_read_start(path, text, size);
}

// What follows `key` at the start of a line, past any spaces and a colon. "" if there is no such line.
static const char *value_of(const char *text, const char *key) {
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && at[length] && strchr(" \t:=", at[length]))
            return at + length + strspn(at + length, " \t:=");
    return "";
}

static unsigned number_of(const char *text, const char *key) {
    return (unsigned)strtoul(value_of(text, key), NULL, 10);
}

static void copy_line(char *to, size_t size, const char *line) {
    size_t length = zli_min(strcspn(line, "\n"), size - 1);
    while (length && line[length - 1] == ' ') length--;
    memcpy(to, line, length);
    to[length] = 0;
}

static void read_node(const char *root, const char *name, zli_machine_node *node) {
    char path[ZLI_PATH_BYTES];
    *node = (zli_machine_node){.group = "render"};
    snprintf(node->path, sizeof node->path, "%s", name);
    snprintf(path, sizeof path, "%s%s", root, name);
    node->denial = zli_path_check_device(path, *root ? NULL : node->group, sizeof node->group);
}

typedef struct reading {
    const char *root, *folder;
    zli_machine *machine;
} reading;

static void read_pci_device(void *user, const char *name) {
    const char *folder = ((reading *)user)->folder;
    zli_machine *machine = ((reading *)user)->machine;
    char text[1024];
    unsigned long kind = strtoul(read_start(text, sizeof text, "%s/%s/class", folder, name), NULL, 16) >> 16;
    unsigned vendor =
        (unsigned)strtoul(read_start(text, sizeof text, "%s/%s/vendor", folder, name), NULL, 16);
    enum { DISPLAY = 0x03, ACCELERATOR = 0x12 };
    if ((kind != DISPLAY && kind != ACCELERATOR) ||
        (vendor != ZLI_VENDOR_AMD && vendor != ZLI_VENDOR_NVIDIA) || machine->gpu_count == ZLI_MOST_GPUS)
        return;
    zli_machine_gpu *gpu = &machine->gpus[machine->gpu_count++];
    gpu->vendor = vendor;
    gpu->id = (unsigned)strtoul(read_start(text, sizeof text, "%s/%s/device", folder, name), NULL, 16);
    copy_line(gpu->place, sizeof gpu->place, name);
    read_start(text, sizeof text, "%s/%s/uevent", folder, name);
    copy_line(gpu->driver, sizeof gpu->driver, value_of(text, "DRIVER"));
    // The kernel names a GPU's processor only once its driver runs. Until then the PCI id must do.
    const zli_chip *chip = vendor == ZLI_VENDOR_AMD ? zli_chip_with_pci_id(gpu->id) : NULL;
    if (chip) copy_line(gpu->target, sizeof gpu->target, chip->name);
}

static void read_compute_node(void *user, const char *name) {
    const reading *in = user;
    zli_machine *machine = in->machine;
    char text[4096], render[64];
    read_start(text, sizeof text, "%s/%s/properties", in->folder, name);
    if (!number_of(text, "simd_count")) return;
    unsigned version = number_of(text, "gfx_target_version");
    for (zli_machine_gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++) {
        if (gpu->vendor != ZLI_VENDOR_AMD || gpu->id != number_of(text, "device_id")) continue;
        gpu->has_compute = true;
        if (version)
            snprintf(gpu->target, sizeof gpu->target, "gfx%u%x%x", version / 10000, version / 100 % 100,
                     version % 100);
    }
    snprintf(render, sizeof render, "/dev/dri/renderD%u", number_of(text, "drm_render_minor"));
    if (!machine->render.denial && number_of(text, "drm_render_minor"))
        read_node(in->root, render, &machine->render);
}

static void read_folder(const char *root, const char *name, void (*read_entry)(void *, const char *),
                        zli_machine *machine) {
    char folder[ZLI_PATH_BYTES];
    snprintf(folder, sizeof folder, "%s%s", root, name);
    zli_file opened;
    if (zli_folder_open(folder, &opened) != 0) return;
    zli_folder_list(opened, read_entry, &(reading){root, folder, machine});
    zli_file_close(opened);
}

static void read_processor(const char *root, zli_machine *machine) {
    char text[1024];
    read_start(text, sizeof text, "%s/proc/cpuinfo", root);
    zli_machine_gpu gpu = {.vendor = ZLI_VENDOR_AMD};
    copy_line(gpu.place, sizeof gpu.place, value_of(text, "model name"));
    if (!strstr(gpu.place, "Radeon") || machine->gpu_count == ZLI_MOST_GPUS) return;
    for (size_t i = 0; i < ZLI_COUNT(by_processor); i++)
        if (by_processor[i].family == number_of(text, "cpu family") &&
            by_processor[i].model == number_of(text, "model"))
            copy_line(gpu.target, sizeof gpu.target, by_processor[i].target);
    machine->gpus[machine->gpu_count++] = gpu;
}

void zli_machine_read(const char *root, zli_machine *machine) {
    char text[256];
    zli_machine_node dxg;
    memset(machine, 0, sizeof *machine);
    read_node(root, "/dev/dxg", &dxg);
    read_node(root, "/dev/kfd", &machine->kfd);
    machine->has_dxg = dxg.denial != ENOENT && dxg.denial != ENOTDIR;
    read_start(text, sizeof text, "%s/proc/sys/kernel/osrelease", root);
    machine->is_wsl = machine->has_dxg || strstr(text, "microsoft") || strstr(text, "Microsoft");
    read_folder(root, "/sys/bus/pci/devices", read_pci_device, machine);
    read_folder(root, "/sys/class/kfd/kfd/topology/nodes", read_compute_node, machine);
    if (machine->is_wsl) read_processor(root, machine);
}

bool zli_machine_has_large_registers(const char *root, const char *pci_bus_id) {
    zli_machine machine;
    zli_machine_read(root, &machine);
    for (const zli_machine_gpu *gpu = machine.gpus; gpu < machine.gpus + machine.gpu_count; gpu++) {
        const zli_chip *chip =
            zli_equals_ignoring_case(gpu->place, pci_bus_id) ? zli_chip_named(gpu->target) : NULL;
        if (chip && chip->vgpr_kibibytes == ZLI_LARGE_VGPR_KIBIBYTES) return true;
    }
    return false;
}
