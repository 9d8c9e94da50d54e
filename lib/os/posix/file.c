// A zli_file is a descriptor.
#include "os/file.h"

#include "os/posix/descriptor.h"
#include "os/posix/timespec.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int zli_open_at(zli_file folder, const char *name, int flags, zli_file *file) {
    *file = openat((int)folder, name, flags | O_CLOEXEC, 0600);
    return *file < 0 ? errno : 0;
}

bool zli_examine_at(zli_file folder, const char *name, int flags, zli_file_facts *facts) {
    struct stat found;
    *facts = (zli_file_facts){0};
    if (fstatat((int)folder, name, &found, flags) != 0) return false;
    facts->is_regular = S_ISREG(found.st_mode);
    facts->is_folder = S_ISDIR(found.st_mode);
    facts->is_ours = found.st_uid == geteuid();
    bool has_trusted_owner = facts->is_ours || found.st_uid == 0;
    facts->is_guarded = has_trusted_owner && !(found.st_mode & (S_IWGRP | S_IWOTH));
    facts->guards_entries = facts->is_guarded || (has_trusted_owner && found.st_mode & S_ISVTX);
    facts->identity = found.st_ino;
    facts->bytes = (uint64_t)found.st_size;
    facts->written = (int64_t)zli_from_timespec(found.st_mtim);
    facts->changed = (int64_t)zli_from_timespec(found.st_ctim);
    return true;
}

int zli_file_open(const char *path, zli_file *file) { return zli_open_at(AT_FDCWD, path, O_RDONLY, file); }

void zli_file_close(zli_file file) {
    if (file >= 0) close((int)file);
}

bool zli_file_examine(zli_file file, zli_file_facts *facts) {
    return zli_examine_at(file, "", AT_EMPTY_PATH, facts);
}

int zli_file_read_some(zli_file file, void *data, size_t size, size_t *done) {
    ssize_t count = TEMP_FAILURE_RETRY(read((int)file, data, size));
    *done = count < 0 ? 0 : (size_t)count;
    return count < 0 ? errno : 0;
}

bool zli_file_peek(zli_file file, void *data, size_t size) {
    return pread((int)file, data, size, 0) == (ssize_t)size;
}

// The signal for a closed pipe or a file past its limit goes to the thread that writes, which holds it back
// and then discards it.
int zli_file_write_all(zli_file file, const void *data, size_t size) {
    sigset_t raised, before;
    sigemptyset(&raised);
    sigaddset(&raised, SIGXFSZ);
    sigaddset(&raised, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    int number = 0;
    for (size_t done = 0; done < size && !number;) {
        ssize_t written = write((int)file, (const char *)data + done, size - done);
        if (written >= 0) done += (size_t)written;
        if (written < 0 && errno != EINTR) number = errno;
    }
    sigdelset(&raised, number == EPIPE ? SIGXFSZ : SIGPIPE);
    if (number == EPIPE || number == EFBIG) sigtimedwait(&raised, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return number;
}

void zli_file_touch(zli_file file) { futimens((int)file, NULL); }
void zli_file_lock(zli_file file) { flock((int)file, LOCK_EX); }
void zli_file_unlock(zli_file file) { flock((int)file, LOCK_UN); }

int zli_file_claim(const char *path, zli_file *file, bool *is_taken) {
    zli_file_facts facts;
    *is_taken = false;
    *file = open(path, O_RDONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (*file < 0) return errno;
    if (!zli_file_examine(*file, &facts) || !facts.is_regular) return 0;
    *is_taken = flock((int)*file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!*is_taken) return 0;
    zli_file_close(*file);
    *file = ZLI_NO_FILE;
    return 0;
}

int zli_file_map(const char *path, zli_file_view *view) {
    *view = (zli_file_view){"", 0};
    zli_file file;
    zli_file_facts facts;
    int number = zli_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, &file);
    if (!number && zli_file_examine(file, &facts) && facts.is_regular && facts.bytes) {
        void *data = mmap(NULL, facts.bytes, PROT_READ, MAP_PRIVATE, (int)file, 0);
        if (data == MAP_FAILED)
            number = errno;
        else
            *view = (zli_file_view){data, facts.bytes};
    }
    zli_file_close(file);
    return number;
}

void zli_file_unmap(const zli_file_view *view) {
    if (view->bytes) munmap((void *)view->data, view->bytes);
}
