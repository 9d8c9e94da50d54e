// What the commands share: their options, their messages and their exit statuses.
#ifndef ZL_CLI_H
#define ZL_CLI_H

#include "zl/zl.h"

#include <cJSON.h>
#include <stdio.h>

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { EXIT_USAGE = 2 };

typedef enum option_id {
    OPTION_END,
#define OPTION(id, letter, name, value, help) OPTION_##id,
#include "options.def"
    OPTION_COUNT
} option_id;

typedef struct string_list {
    const char **items;
    size_t count;
} string_list;

typedef struct command_line {
    string_list operands;
    size_t before_dashes;             // How many operands stood before "--", or SIZE_MAX without one.
    string_list values[OPTION_COUNT]; // An entry for each time that the option was given.
} command_line;

typedef struct command {
    const char *name;
    const char *summary;  // One line, for the list of commands.
    const char *operands; // What follows the name on the usage line.
    const char *details;  // The help below the options.
    option_id options[OPTION_COUNT];
    bool (*run)(const command_line *line);
    int (*run_unparsed)(int argc, char **argv); // For a command that reads its own line, from its name on.
} command;

extern const command cache_command, check_command, compile_command, doctor_command, exec_command,
    extract_command, flow_command, inspect_command, link_command, passes_command, run_command,
    targets_command;

// ---- options.c

/// Reads the line, from the command's name on, runs the command and gives its exit status.
int start_command(const command *chosen, int argc, char **argv);
void print_help(const command *chosen);
static inline bool has_option(const command_line *line, option_id id) { return line->values[id].count > 0; }
/// The last value given, or NULL.
const char *option_value(const command_line *line, option_id id);
/// Leaves `*number` alone if the option is absent.
bool option_number(const command_line *line, option_id id, uint32_t *number);
/// Reads "X", "X,Y" or "X,Y,Z". What is left out is 1, and NULL text leaves `sizes` alone.
bool read_sizes(option_id id, const char *text, uint32_t sizes[3]);

// ---- messages.c. What reports a fault returns false, so that a caller can return its result.

PRINTF(1, 2) bool fail(const char *format, ...);
/// As fail, for a wrong command line. The exit status becomes EXIT_USAGE.
PRINTF(1, 2) bool fail_usage(const char *format, ...);
PRINTF(1, 2) bool hint(const char *format, ...);
bool usage_has_failed(void);

/// Wraps a call of the library that was given ERROR: `succeeds(zl_parse(..., ERROR))`. It prints the error.
bool succeeds(zl_status status);
extern zl_error *pending_error;
#define ERROR (&pending_error)

/// These end the command if memory is out, so they never give NULL. What is allocated is zeroed.
void *or_exit(void *memory);
void *allocate(size_t count, size_t size);
PRINTF(1, 2) char *format_text(const char *format, ...);
static inline const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

// ---- environment.c

/// Gives NULL for an entry of the environment, "NAME=VALUE", that zl understands or that is not a ZL_
/// variable. For any other it gives what to do about it.
const char *variable_advice(const char *entry);
bool environment_wants_checks(void);

// ---- files.c

/// 0 for what is not a regular file.
uint64_t file_bytes(const char *path);
/// The caller frees `*data`, which has a NUL after it. "-" is the standard input. A pipe has a limit of its
/// own.
bool read_file(const char *path, size_t limit_bytes, char **data, size_t *size);
/// Whether two paths are one regular file, or would become one. "-" is no file.
bool is_same_file(const char *a, const char *b);
/// Says now, and not after the work, if an output plainly cannot be written.
bool can_write(const char *path);
/// NULL and "-" are the standard output. `head` may be NULL.
bool write_file(const char *path, const void *head, size_t head_size, const void *data, size_t size);

// ---- json.c

/// As cJSON_AddStringToObject, but bytes that are not UTF-8 become U+FFFD, so that the JSON stays valid.
void json_add_text(cJSON *object, const char *key, const char *text);
cJSON *json_append_object(cJSON *array);
/// "" and 0 for a key that is absent.
const char *json_text(const cJSON *object, const char *key);
uint64_t json_number(const cJSON *object, const char *key);
void json_print(const cJSON *document);
void json_start(void);

#endif
