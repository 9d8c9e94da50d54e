/* What every stage shares: statuses, errors, owned bytes, writing files, the log and the version.
 *
 * Every call follows these rules, so its own comment gives only what is special.
 * Failure:   the status is nonzero, output handles are NULL, and `*error` is a new error. Pass NULL for
 *            `error` to get the status alone. Success leaves `*error` untouched.
 * Ownership: arguments are borrowed for the call. Free what you create, errors too, in any order: a handle
 *            keeps alive what it needs. Freeing NULL does nothing. A const output is borrowed: never free it.
 * Options:   a struct of options starts with its size, so that it can grow. A zero field is the default, and
 *            so is NULL for the whole struct, unless it has a required field.
 * Facts:     a `zl_*_describe` gives a struct that lives as long as its handle, and NULL for NULL. Its
 *            `size` tells which fields this release has. Facts that are worked out for a call fill in the
 *            caller's struct, whose `size` must be set.
 * Lists:     a call that takes an index and returns a pointer gives NULL past the end.
 * Text:      names and paths are bytes, passed on as they are. zl's own words are ASCII.
 * Start-up:  there is nothing to initialise. */
#ifndef ZL_COMMON_H
#define ZL_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ZL_API __attribute__((visibility("default")))

// Without a type of its own, an enumeration in C++ could not hold a value that a later release adds.
#ifdef __cplusplus
#define ZL_OPEN_ENUM : unsigned
#else
#define ZL_OPEN_ENUM
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define ZL_VERSION_MAJOR 0
#define ZL_VERSION_MINOR 1
#define ZL_VERSION_PATCH 0

/// The version of the library in use, such as "0.1.0".
ZL_API const char *zl_version(void);

/// Later releases may add to any enumeration, so treat any nonzero status as a failure.
typedef enum zl_status ZL_OPEN_ENUM {
    ZL_OK = 0,
    ZL_ERROR_ARGUMENT = 1,     ///< The call was wrong: a NULL, a count, a size, an unknown target.
    ZL_ERROR_MEMORY = 2,       ///< The host or the device is out of memory.
    ZL_ERROR_IO = 3,           ///< A file could not be read or written.
    ZL_ERROR_PTX = 4,          ///< The text is not valid PTX.
    ZL_ERROR_UNSUPPORTED = 5,  ///< The request is valid, but zl or this device cannot do it.
    ZL_ERROR_LIMIT = 6,        ///< A limit of zl or of the chip is passed. The message has both figures.
    ZL_ERROR_NOT_FOUND = 7,    ///< There is no kernel, variable or function of that name.
    ZL_ERROR_COMPILE = 8,      ///< LLVM or a CUDA C++ compiler rejected its input.
    ZL_ERROR_CODE = 9,         ///< Saved code or a fat binary is damaged, or comes from a later release.
    ZL_ERROR_TARGET = 10,      ///< The code was made for another processor.
    ZL_ERROR_NO_DEVICE = 11,   ///< The device or its runtime is missing or unusable.
    ZL_ERROR_DEVICE = 12,      ///< The device's runtime reported a failure.
    ZL_ERROR_ASSERT = 13,      ///< An assertion failed in a kernel.
    ZL_ERROR_TRAP = 14,        ///< A kernel trapped, or its threads wait for each other for good.
    ZL_ERROR_ADDRESS = 15,     ///< A kernel or a graph used an address not its own, or a stack overflowed.
    ZL_ERROR_INTERRUPTED = 16, ///< The host ended a wait, through zl_interrupt_set. The work goes on.
} zl_status;

/// The status as it is spelled above, such as "ZL_ERROR_PTX".
ZL_API const char *zl_status_name(zl_status status);

typedef struct zl_error zl_error; ///< What went wrong, where, and what to do. Threads may share it.

// The strings live as long as the error and are never NULL: what does not apply is "" or 0.
ZL_API zl_status zl_error_status(const zl_error *error);
ZL_API const char *zl_error_message(const zl_error *error);     ///< What went wrong.
ZL_API const char *zl_error_hint(const zl_error *error);        ///< What to do about it.
ZL_API const char *zl_error_file(const zl_error *error);        ///< The name that the text was given.
ZL_API uint32_t zl_error_line(const zl_error *error);           ///< From 1.
ZL_API uint32_t zl_error_column(const zl_error *error);         ///< From 1, in bytes.
ZL_API const char *zl_error_source_line(const zl_error *error); ///< That line, shortened if very long.
/// All of the above for people to read: `file:line:column: error: message`, the line, a caret, the hint.
ZL_API const char *zl_error_text(const zl_error *error);
ZL_API void zl_error_free(zl_error *error);

typedef struct zl_bytes zl_bytes; ///< Text or binary data that zl made for you. Threads may share it.

/// The data is followed by a NUL that the size does not count, so text is also a C string.
ZL_API const char *zl_bytes_data(const zl_bytes *bytes);
ZL_API size_t zl_bytes_size(const zl_bytes *bytes);
ZL_API void zl_bytes_free(zl_bytes *bytes);

/// Writes `count` parts, one after another, as zl writes every file. A regular file is replaced in one step
/// and keeps its permissions, so a failure or a crash leaves the old one whole. That needs the right to write
/// both the file and its folder. A symbolic link is followed. A pipe, a device and /dev/stdout are written
/// to.
ZL_API zl_status zl_file_write(const char *path, const void *const *parts, const size_t *sizes, size_t count,
                               zl_error **error);

typedef enum zl_log_level ZL_OPEN_ENUM {
    ZL_LOG_OFF = 0,
    ZL_LOG_ERROR = 1,
    ZL_LOG_WARNING = 2,
    ZL_LOG_INFO = 3,
    ZL_LOG_DEBUG = 4,
} zl_log_level;

/// Called from any thread, one message at a time.
typedef void (*zl_log_function)(void *user, zl_log_level level, const char *message);

/// Sends messages up to `level` to `function`, or to stderr if it is NULL. Until this is called, the
/// variable ZL_LOG (off, error, warning, info or debug) gives the level, and the default is error.
ZL_API void zl_log_set(zl_log_level level, zl_log_function function, void *user);
/// Adds a message of your own, for a layer over zl that wants to share its log.
ZL_API void zl_log_write(zl_log_level level, const char *message);

#ifdef __cplusplus
}
#endif
#endif
