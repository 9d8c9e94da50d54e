// zl exec: runs a CUDA program in an environment where zl's libraries and tools stand in for NVIDIA's.
#include "cli.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REDIRECT "libzl-redirect.so"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 }; // As in a shell.

static bool exists(const char *folder, const char *file) {
    char *path = format_text("%s/%s", folder, file);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

// Cuts the last name off a path that has a slash.
static char *parent(char *path) {
    *strrchr(path, '/') = '\0';
    return path;
}

// It lies beside libzl wherever that has been moved: zl/compat when installed, and compat in a build.
static char *find_drop_in_folder(void) {
    Dl_info library;
    char *folder = dladdr(zl_version(), &library) ? realpath(library.dli_fname, NULL) : NULL;
    if (!folder) return NULL;
    parent(folder);
    char *found = format_text("%s/%s", folder, exists(folder, "compat/" REDIRECT) ? "compat" : "zl/compat");
    free(folder);
    return found;
}

static bool is_program(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0;
}

// zl's own wrappers are passed over, so that `zl exec` can run inside itself.
static char *find_program(const char *name) {
    if (strchr(name, '/')) return is_program(name) ? format_text("%s", name) : NULL;
    for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        char *folder = format_text("%.*s", length ? length : 1, length ? at : ".");
        char *path = format_text("%s/%s", folder, name);
        bool found = is_program(path) && !exists(folder, "../" REDIRECT);
        free(folder);
        if (found) return path;
        free(path);
        at += length;
    }
    return NULL;
}

// Says what will not work before the program starts, since few programs explain a CUDA error.
static bool can_run(const char *name) {
    char *path = find_program(name);
    zl_image *image = NULL;
    zl_module *module = NULL;
    bool ok = true;
    if (path && !zl_image_open_file(path, NULL, &image, NULL)) {
        const zl_image_info *info = zl_image_describe(image);
        bool has_names = !zl_image_is_stripped(image) || getenv("ZL_CUDART_STATIC");
        if (info->has_device_code && info->static_runtime && !has_names) {
            fail("%s is stripped, so zl cannot replace the copy of NVIDIA's CUDA runtime that is linked into "
                 "it",
                 name);
            ok = hint(
                "build it again under zl exec or with nvcc -cudart shared, or do not strip it. If it is not "
                "yours, set ZL_CUDART_STATIC to the libcudart_static.a that it was built with");
        }
        if (info->has_device_code && !info->module_count) ok = succeeds(zl_image_link(image, &module, ERROR));
    }
    zl_module_free(module);
    zl_image_free(image);
    free(path);
    return ok;
}

static bool set(const char *name, char *owned_value) {
    bool ok = setenv(name, owned_value, 1) == 0 || fail("cannot set %s: %s", name, strerror(errno));
    free(owned_value);
    return ok;
}

// Puts an entry at the front of a list, unless it is there.
static bool put_first(const char *name, const char *folder, const char *below) {
    const char *old = getenv(name);
    char *entry = format_text("%s%s", folder, below);
    size_t length = strlen(entry);
    bool is_first = old && strncmp(old, entry, length) == 0 && (!old[length] || old[length] == ':');
    bool ok = is_first || set(name, format_text("%s%s%s", entry, old && *old ? ":" : "", old ? old : ""));
    free(entry);
    return ok;
}

static bool set_up_nvcc(const char *folder) {
    const char *flags = getenv("NVCC_APPEND_FLAGS");
    // A static runtime cannot be found once a build strips it. CMake learns its default runtime from this
    // too.
    if ((!flags || !strstr(flags, "-cudart shared")) &&
        !set("NVCC_APPEND_FLAGS", format_text("%s -cudart shared", flags ? flags : "")))
        return false;
    flags = getenv("NVCC_APPEND_FLAGS");
    if (environment_wants_checks() && flags && !strstr(flags, "-lineinfo") &&
        !set("NVCC_APPEND_FLAGS", format_text("%s -lineinfo", flags)))
        return false;
    char *found = find_program(getenv("ZL_NVCC") ? getenv("ZL_NVCC") : "nvcc");
    char *nvcc = found ? realpath(found, NULL) : NULL;
    free(found);
    if (!nvcc) return true; // A wrapper with nothing behind it would only mislead.
    bool ok = put_first("PATH", folder, "/bin");
    // Otherwise PyCUDA looks for the toolkit beside the wrapper.
    if (ok && !getenv("CUDA_ROOT")) ok = set("CUDA_ROOT", format_text("%s/..", parent(nvcc)));
    free(nvcc);
    return ok;
}

// These caches do not know which driver filled them, so zl's results must not lie where a real GPU's do.
static bool separate_cache(const char *variable, const char *name) {
    const char *own = getenv(variable), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (own && *own) {
        const char *last = strrchr(own, '/');
        return (last && strcmp(last + 1, name) == 0) || set(variable, format_text("%s/%s", own, name));
    }
    if (caches && *caches) return set(variable, format_text("%s/%s", caches, name));
    return set(variable, format_text("%s/.cache/%s", home ? home : ".", name));
}

// A failure only costs time, and the program says so.
static void make_folders(const char *path) {
    char *start = format_text("%s/", path);
    for (char *slash = start; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(start, S_IRWXU);
    }
    free(start);
}

static bool separate_caches(void) {
    bool ok = separate_cache("NUMBA_CACHE_DIR", "zl-numba") && separate_cache("CUPY_CACHE_DIR", "zl-cupy") &&
              separate_cache("PYTORCH_KERNEL_CACHE_PATH", "zl-torch");
    if (ok) make_folders(getenv("PYTORCH_KERNEL_CACHE_PATH")); // PyTorch makes only its default folder.
    return ok;
}

static bool set_up(const char *folder) {
    if (!folder || !exists(folder, REDIRECT) || !exists(folder, "libcuda.so.1")) {
        fail("the drop-in libraries are not in %s", folder ? folder : "libzl's folder");
        return hint("build or install all of zl");
    }
    if (strpbrk(folder, ":;"))
        return fail("zl lies in %s, and a list of paths cannot hold a colon or a semicolon", folder);
    return put_first("LD_AUDIT", folder, "/" REDIRECT) && put_first("LD_LIBRARY_PATH", folder, "") &&
           put_first("LIBRARY_PATH", folder, "") && set_up_nvcc(folder) && separate_caches() &&
           set("TRITON_LIBCUDA_PATH", format_text("%s", folder)) &&
           set("TRITON_PTXAS_PATH", format_text("%s/ptxas", folder)) &&
           set("TRITON_PTXAS_BLACKWELL_PATH", format_text("%s/ptxas", folder));
}

// The path is made absolute, since the program may start others in other folders.
static bool ask_for_profile(const char *path) {
    if (!*path) return fail_usage("--profile= needs the name of a file");
    if (!can_write(path)) return false;
    char *folder = *path == '/' ? NULL : or_exit(getcwd(NULL, 0));
    bool ok = set("ZL_PROFILE", format_text("%s%s%s", folder ? folder : "", folder ? "/" : "", path));
    free(folder);
    return ok;
}

// Takes the option at `words`, and gives how many words that was, or 0. A program's name never passes for the
// profile's, which would overwrite it.
static int take_option(char **words) {
    static const char profile[] = "--profile=";
    if (!strcmp(*words, "--checked"))
        return set("ZL_CHECK", format_text("1")) && set("ZL_DEVICE", format_text("cpu"));
    if (!strncmp(*words, profile, strlen(profile))) return ask_for_profile(*words + strlen(profile));
    if (strcmp(*words, "--profile")) return fail_usage("zl exec has no option %s", *words);
    const char *ending = words[1] ? strrchr(words[1], '.') : NULL;
    return ending && !strcmp(ending, ".json") ? 2 * ask_for_profile(words[1])
                                              : ask_for_profile("zl-profile.json");
}

static int run_program(int argc, char **argv) {
    int first = 1;
    for (int taken; first < argc && argv[first][0] == '-' && strcmp(argv[first], "--"); first += taken) {
        if (!strcmp(argv[first], "--help") || !strcmp(argv[first], "-h")) {
            print_help(&exec_command);
            return EXIT_SUCCESS;
        }
        if (!(taken = take_option(argv + first))) return EXIT_USAGE;
    }
    first += first < argc && !strcmp(argv[first], "--");
    if (first == argc) {
        fail_usage("zl exec takes a program, as in: zl exec -- python script.py");
        return EXIT_USAGE;
    }
    char *folder = find_drop_in_folder();
    bool ready = can_run(argv[first]) && set_up(folder);
    free(folder);
    if (!ready) return EXIT_FAILURE;
    execvp(argv[first], argv + first);
    int cause = errno;
    fail("cannot run %s: %s", argv[first], strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const command exec_command = {
    "exec",
    "run an existing CUDA program, or its build, on zl",
    "[--profile [FILE.json]] [--checked] -- PROGRAM [ARGUMENT...]",
    "The program, and every program that it starts, gets zl in place of NVIDIA's driver and runtime.\n"
    "ZL_DEVICE picks the device. Nothing that is installed is changed.\n"
    "  zl exec -- python script.py    PyTorch, CuPy, Numba, PyCUDA, Triton and others\n"
    "  zl exec -- ./program           built by nvcc, with PTX and not stripped\n"
    "  zl exec -- make                or cmake: nvcc keeps PTX, and links the runtime as a shared library\n\n"
    "--profile prints a table of the kernels at the exit, and writes a trace, by default to "
    "zl-profile.json.\n"
    "--checked runs the program on the CPU, where bad addresses and races are errors.\n",
    .run_unparsed = run_program,
};
