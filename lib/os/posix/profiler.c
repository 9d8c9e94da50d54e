/* The two files from which perf learns of code. Each has a fixed name, by the process's id, and another JIT
 * may append to the same map. So each record is one write, and no file stays open across a fork. */
#include "os/debugger.h"

#include "os/clock.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DUMP_MAGIC = 0x4a695444, CODE_LOAD = 0, CODE_DEBUG_INFO = 2, PATH_BYTES = 64 };

// Anyone can put a link, a pipe or a file of their own under such a name.
static int open_own(const char *path, int *file) {
    *file = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat facts;
    if (*file < 0 || fstat(*file, &facts)) return errno;
    return S_ISREG(facts.st_mode) && facts.st_uid == geteuid() && facts.st_nlink == 1 ? 0 : EPERM;
}

// A folder of zl's own keeps it apart from another JIT's dump. perf learns of it when it is mapped.
static int open_dump(char path[PATH_BYTES], int *file) {
    static _Atomic pid_t started;
    struct stat facts;
    int length = snprintf(path, PATH_BYTES, "/tmp/zl-perf-%d", getpid());
    mkdir(path, 0700);
    if (lstat(path, &facts)) return errno;
    if (!S_ISDIR(facts.st_mode) || facts.st_uid != geteuid() || facts.st_mode & 022) return EPERM;
    snprintf(path + length, (size_t)(PATH_BYTES - length), "/jit-%d.dump", getpid());
    int number = open_own(path, file);
    if (number || atomic_exchange(&started, getpid()) == getpid()) return number;
    uint64_t now = zli_clock_nanoseconds();
    uint32_t head[10] = {DUMP_MAGIC, 1, sizeof head, EM_X86_64, 0, (uint32_t)getpid()};
    memcpy(&head[6], &now, sizeof now);
    if (ftruncate(*file, 0) || mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, *file, 0) == MAP_FAILED)
        return errno;
    return zli_file_write_all(*file, head, sizeof head);
}

static void put(FILE *out, uint32_t low, uint32_t high) { fwrite((uint32_t[]){low, high}, 4, 2, out); }

static void put_lines(FILE *out, const zli_profiled_function *function) {
    size_t bytes = 32;
    const zli_profiled_line *end = function->lines + function->line_count;
    for (const zli_profiled_line *each = function->lines; each < end; each++)
        bytes += 16 + strlen(each->folder) + !!*each->folder + strlen(each->file) + 1;
    put(out, CODE_DEBUG_INFO, (uint32_t)bytes);
    fwrite((uint64_t[]){zli_clock_nanoseconds(), (uintptr_t)function->start, function->line_count}, 8, 3,
           out);
    for (const zli_profiled_line *each = function->lines; each < end; each++) {
        fwrite(&each->address, 8, 1, out);
        put(out, each->line, 0);
        fprintf(out, "%s%s%s%c", each->folder, *each->folder ? "/" : "", each->file, 0);
    }
}

static void put_code(FILE *out, const zli_profiled_function *function) {
    static atomic_uint count;
    uint64_t start = (uintptr_t)function->start, now = zli_clock_nanoseconds();
    put(out, CODE_LOAD, (uint32_t)(56 + strlen(function->name) + 1 + function->bytes));
    fwrite(&now, 8, 1, out);
    put(out, (uint32_t)getpid(), (uint32_t)getpid());
    fwrite((uint64_t[]){start, start, function->bytes, count++}, 8, 4, out);
    fwrite(function->name, 1, strlen(function->name) + 1, out);
    fwrite(function->start, 1, function->bytes, out);
}

int zli_profiler_add(const zli_profiled_function *function, bool dump) {
    char path[PATH_BYTES], *record = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&record, &bytes);
    if (!out) return errno;
    if (dump && function->line_count) put_lines(out, function);
    if (dump)
        put_code(out, function);
    else
        fprintf(out, "%zx %zx %.*s\n", (size_t)function->start, function->bytes,
                (int)strcspn(function->name, "\n"), function->name);
    bool is_whole = !ferror(out);
    int file = -1, number = fclose(out) || !is_whole ? ENOMEM : 0;
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    if (!number) number = dump ? open_dump(path, &file) : open_own(path, &file);
    if (!number) number = zli_file_write_all(file, record, bytes);
    zli_file_close(file);
    free(record);
    return number;
}
