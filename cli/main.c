// The zl command: finds the subcommand and starts it.
#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const command *const commands[] = {
    &run_command,     &exec_command, &compile_command, &check_command,   &inspect_command, &link_command,
    &extract_command, &flow_command, &doctor_command,  &targets_command, &passes_command,  &cache_command,
};

static void print_overview(FILE *file) {
    fputs("zl runs CUDA kernels on AMD GPUs, on NVIDIA's and on the CPU.\n\n"
          "usage: zl COMMAND [OPTIONS] ...\n\n",
          file);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(file, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nTo start:\n"
          "  zl doctor\n"
          "  zl run saxpy.cu --threads 8 -- 8 2.0 x=f32:8:iota y=f32:8:1\n"
          "  zl compile saxpy.ptx --target gfx1100 -o saxpy.zlc\n\n"
          "zl COMMAND --help describes a command, and zl --version gives the version.\n",
          file);
}

static const command *find_command(const char *name) {
    for (size_t i = 0; i < COUNT(commands); i++)
        if (!strcmp(commands[i]->name, name)) return commands[i];
    fail("zl has no %s \"%s\"", name[0] == '-' ? "option" : "command", name);
    if (strchr(name, '.')) hint("a command comes first, as in: zl run %s", name);
    fputs("The commands are", stderr);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stderr, " %s%s", commands[i]->name, i + 1 < COUNT(commands) ? "," : ". More: zl --help\n");
    return NULL;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V") || !strcmp(argv[1], "version")) {
        printf("zl %s (LLVM %s)\n", zl_version(), zl_llvm_version());
        return EXIT_SUCCESS;
    }
    bool helping = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    if (helping && argc == 2) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    const command *chosen = find_command(argv[helping ? 2 : 1]);
    if (!chosen) return EXIT_USAGE;
    return helping ? start_command(chosen, 2, (char *[]){argv[2], "--help", NULL})
                   : start_command(chosen, argc - 1, argv + 1);
}

int main(int argc, char **argv) {
    json_start();
    int status = dispatch(argc, argv);
    if (status != EXIT_SUCCESS || (fflush(stdout) == 0 && !ferror(stdout))) return status;
    fail("cannot write the standard output: %s", strerror(errno));
    return EXIT_FAILURE;
}
