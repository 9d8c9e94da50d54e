// Files in memory, which stand for the memory that the kernel's driver would pass between processes.
#include "runtime.h"
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int file_create(uint64_t size) {
    int descriptor = memfd_create("zl-sim", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor < 0) return -1;
    if (!ftruncate(descriptor, (off_t)(size + MEMORY_SLACK_BYTES)) &&
        !fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK))
        return descriptor;
    close(descriptor);
    return -1;
}

uint64_t file_size(int descriptor) {
    struct stat facts;
    if (fcntl(descriptor, F_GET_SEALS) != F_SEAL_SHRINK || fstat(descriptor, &facts)) return 0;
    return facts.st_size > MEMORY_SLACK_BYTES ? (uint64_t)facts.st_size - MEMORY_SLACK_BYTES : 0;
}

void file_name(int descriptor, uint64_t magic, ipc_handle *handle) {
    struct stat facts = {0};
    fstat(descriptor, &facts);
    *handle = (ipc_handle){0};
    handle->magic = magic;
    handle->inode = facts.st_ino;
    handle->size = file_size(descriptor);
    handle->process = getpid();
    handle->descriptor = descriptor;
}

hipError_t file_open(const ipc_handle *handle, uint64_t magic, int *descriptor) {
    if (handle->magic != magic) return hipErrorInvalidValue;
    if (handle->process == getpid()) return hipErrorInvalidContext;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle->process, handle->descriptor);
    struct stat facts;
    if (stat(path, &facts) || facts.st_ino != handle->inode) return hipErrorInvalidValue;
    *descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (*descriptor < 0) return hipErrorInvalidValue;
    if (file_size(*descriptor) == handle->size) return hipSuccess;
    close(*descriptor);
    return hipErrorInvalidValue;
}
