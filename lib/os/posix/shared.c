/* Shared memory is a sealed memfd. Another process opens it through /proc/PID/fd, which Linux allows only to
 * the same user. */
#include "os/shared.h"

#include "os/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL, NAME_BYTES = 64 };

static void write_label(const zli_shared *name, char label[NAME_BYTES]) {
    snprintf(label, NAME_BYTES, "zl-%016" PRIx64 "%016" PRIx64, name->token[0], name->token[1]);
}

int zli_shared_create(size_t bytes, zli_shared *made) {
    struct rlimit limit; // Past it, Linux would send a signal that ends the host.
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) return EFBIG;
    if (getrandom(made->token, sizeof made->token, 0) < 0) return errno;
    char label[NAME_BYTES];
    write_label(made, label);
    int descriptor = memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor < 0) return errno;
    if (fchmod(descriptor, S_IRUSR | S_IWUSR) || ftruncate(descriptor, (off_t)bytes) ||
        fcntl(descriptor, F_ADD_SEALS, SEALS)) {
        int number = errno;
        close(descriptor);
        return number;
    }
    made->process = getpid();
    made->descriptor = descriptor;
    return 0;
}

bool zli_shared_is_own(const zli_shared *name) { return name->process == getpid(); }

static int check_label(const char *path, const zli_shared *name) {
    static const char prefix[] = "/memfd:";
    char label[NAME_BYTES], target[2 * NAME_BYTES] = "";
    if (readlinkat(AT_FDCWD, path, target, sizeof target - 1) < 0) return errno;
    write_label(name, label);
    bool matches = strncmp(target, prefix, strlen(prefix)) == 0 &&
                   strncmp(target + strlen(prefix), label, strlen(label)) == 0;
    return matches ? 0 : ENOENT;
}

// The label is checked first so that no other file is opened, and again in case its owner was just closing
// it.
int zli_shared_open(const zli_shared *name, int *descriptor) {
    char path[NAME_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", name->process, name->descriptor);
    int number = check_label(path, name);
    if (number) return number;
    *descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (*descriptor < 0) return errno;
    snprintf(path, sizeof path, "/proc/self/fd/%d", *descriptor);
    number = check_label(path, name);
    if (number) close(*descriptor);
    return number;
}

int zli_shared_duplicate(int descriptor, int *copy) {
    *copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return *copy < 0 ? errno : 0;
}

size_t zli_shared_size(int descriptor) {
    struct stat facts;
    int seals = fcntl(descriptor, F_GET_SEALS);
    return seals >= 0 && (seals & SEALS) == SEALS && fstat(descriptor, &facts) == 0 ? (size_t)facts.st_size
                                                                                    : 0;
}

void zli_shared_close(int descriptor) { close(descriptor); }

uint64_t zli_shared_count(int descriptor, size_t offset, uint64_t added) {
    uint64_t count = 0;
    if (pread(descriptor, &count, sizeof count, (off_t)offset) < 0 || !added) return count;
    uint64_t sum = count + added;
    return pwrite(descriptor, &sum, sizeof sum, (off_t)offset) < 0 ? count : sum;
}

int zli_shared_map(int descriptor, size_t offset, size_t bytes, void *start) {
    void *mapping =
        mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, (off_t)offset);
    return mapping == MAP_FAILED ? errno : 0;
}

int zli_shared_alias(void *view, size_t bytes, void *start) {
    return mremap(view, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED ? errno : 0;
}

static bool is_zeros(const char *page) { return !*page && memcmp(page, page + 1, ZLI_PAGE_BYTES - 1) == 0; }

// Moves the bytes from `at` up to `end` between the pages and the same offsets of the shared memory.
static int transfer(int descriptor, char *pages, size_t at, size_t end, bool is_write) {
    while (at < end) {
        ssize_t moved = is_write ? pwrite(descriptor, pages + at, end - at, (off_t)at)
                                 : pread(descriptor, pages + at, end - at, (off_t)at);
        if (moved == 0) return EIO;
        if (moved < 0 && errno != EINTR) return errno;
        if (moved > 0) at += (size_t)moved;
    }
    return 0;
}

// Pages of zeros are left out, so that memory which was never touched still costs none.
int zli_shared_adopt(int descriptor, void *start, size_t bytes) {
    char *pages = start;
    for (size_t at = 0, end; at < bytes; at = end + ZLI_PAGE_BYTES) {
        end = at;
        while (end < bytes && !is_zeros(pages + end)) end += ZLI_PAGE_BYTES;
        int number = transfer(descriptor, pages, at, end, true);
        if (number) return number;
    }
    return zli_shared_map(descriptor, 0, bytes, start);
}

static bool read_all_data(int descriptor, char *pages, off_t bytes) {
    for (off_t end = 0;;) {
        off_t at = lseek(descriptor, end, SEEK_DATA);
        if (at < 0) return errno == ENXIO;
        if (at >= bytes) return true;
        end = lseek(descriptor, at, SEEK_HOLE);
        if (end > bytes) end = bytes;
        if (end < 0 || transfer(descriptor, pages, (size_t)at, (size_t)end, false)) return false;
    }
}

void *zli_shared_snapshot(int descriptor, size_t bytes) {
    zli_pages copy;
    if (!zli_pages_map(bytes, &copy)) return NULL;
    if (read_all_data(descriptor, copy.start, (off_t)bytes)) return copy.start;
    zli_pages_unmap(&copy);
    return NULL;
}

void zli_shared_make_private(int descriptor, void *snapshot, void *start, size_t bytes) {
    if (snapshot && mremap(snapshot, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED)
        return;
    int flags = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE;
    if (mmap(start, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0) == MAP_FAILED)
        zli_pages_protect(start, bytes, ZLI_PAGES_READ); // At the least, the parent's memory is safe.
}
