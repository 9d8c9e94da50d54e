// Reads what nvcc and clang say of their own work: the folders searched, the files read and the commands run.
#include "source/inputs.h"

#include "os/path.h"
#include "os/text.h"
#include "support/memory.h"

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

// False for a line that is a message. A folder that is passed over today may be searched tomorrow.
static bool take_line(zli_request *request, const char *line, bool *in_list, zli_words *folders) {
    int length = (int)strcspn(line, "\n");
    const char *quote = memchr(line, '"', (size_t)length);
    if (zli_starts_with(line, "#include ") &&
        zli_find_bytes(line, (size_t)length, "search starts here", strlen("search starts here")))
        *in_list = true;
    else if (zli_starts_with(line, "End of search list."))
        *in_list = false;
    else if (*in_list && *line == ' ')
        zli_request_push(request, folders, zli_request_format(request, "%.*s", length - 1, line + 1));
    else if (zli_starts_with(line, "ignoring ") && quote)
        zli_request_push(request, folders,
                         zli_request_format(request, "%.*s", (int)(line + length - quote) - 2, quote + 1));
    else
        return zli_starts_with(line, "clang -cc1 version") ||
               zli_starts_with(line, "  as it is a non-system directory");
    return true;
}

void zli_report_take_folders(zli_request *request, zli_text *log, zli_words *folders) {
    if (!log->data) return;
    char *kept = log->data;
    bool in_list = false;
    for (const char *line = log->data, *end; *line; line = end) {
        end = next_line(line);
        if (take_line(request, line, &in_list, folders)) continue;
        memmove(kept, line, (size_t)(end - line));
        kept += end - line;
    }
    *kept = '\0';
    log->size = (size_t)(kept - log->data);
}

static void finish_word(zli_request *request, zli_text *word, zli_words *words) {
    request->out_of_memory |= word->failed;
    if (word->size) zli_request_push(request, words, zli_request_format(request, "%s", word->data));
    word->size = 0;
}

bool zli_report_read_rule(zli_request *request, const char *rule, zli_words *files) {
    const char *at = strstr(rule, ": ");
    if (!at) return false;
    zli_text word = {0};
    for (at++; *at && *at != '\n'; at++) {
        bool is_escape = (*at == '\\' && at[1] && strchr(" \t#\n", at[1])) || (*at == '$' && at[1] == '$');
        at += is_escape;
        if (*at == '\n' || (*at == ' ' && !is_escape))
            finish_word(request, &word, files);
        else
            zli_text_append(&word, at, 1);
    }
    finish_word(request, &word, files);
    zli_text_free(&word);
    return true;
}

// Splits one line as a shell would.
static void split_command(zli_request *request, const char *at, zli_words *words) {
    zli_text word = {0};
    for (bool quoted = false; *at && *at != '\n'; at++) {
        if (*at == '"') {
            quoted = !quoted;
        } else if (*at == ' ' && !quoted) {
            finish_word(request, &word, words);
        } else {
            at += *at == '\\' && at[1];
            zli_text_append(&word, at, 1);
        }
    }
    finish_word(request, &word, words);
    zli_text_free(&word);
}

// A word with no dot and no slash is taken for a setting, even if some file has that name.
static void watch_if_file(zli_inputs *inputs, const char *word) {
    if (strpbrk(word, "./") && zli_path_is_file(word)) zli_watch_add(inputs, word, ZLI_WATCH_READ);
}

static bool forces_header(const char *flag, size_t length) {
    static const char *const names[] = {"-include", "--include", "-imacros", "--pre-include"};
    for (size_t i = 0; i < ZLI_COUNT(names); i++)
        if (length == strlen(names[i]) && zli_starts_with(flag, names[i])) return true;
    return false;
}

static void watch_words(zli_inputs *inputs, const zli_words *words) {
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i], *equals = *word == '-' ? strchr(word, '=') : NULL;
        const char *next = i + 1 < words->count ? words->items[i + 1] : NULL;
        if (forces_header(word, strcspn(word, "=")) && (equals || next)) {
            zli_request_push(inputs->request, &inputs->forced, equals ? equals + 1 : next);
            i += !equals;
        } else if (!zli_starts_with(word, "-D")) {
            watch_if_file(inputs, equals ? equals + 1 : word + (*word == '@'));
        }
    }
}

void zli_watch_flags(zli_inputs *inputs) { watch_words(inputs, &inputs->request->flags); }

// nvcc's dry run does not show what a script in the place of gcc would add. False if there is no program.
static bool watch_program(zli_inputs *inputs, const char *path) {
    bool is_there = zli_path_is_program(path);
    zli_watch_add(inputs, path, 0);
    inputs->is_unsure |= is_there && !zli_path_is_binary(path);
    return is_there;
}

static void watch_on_path(zli_inputs *inputs, const char *path, const char *program) {
    if (strchr(program, '/')) {
        watch_program(inputs, program);
        return;
    }
    for (const char *rest = path; *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        const char *folder = length ? zli_request_format(inputs->request, "%.*s", length, rest) : ".";
        if (watch_program(inputs, zli_request_format(inputs->request, "%s/%s", folder, program))) return;
        rest += length;
    }
}

// nvcc lists its variables, and then the commands that use them.
static void watch_nvcc_setting(zli_inputs *inputs, const char *setting, const char **path) {
    static const char *const files[][2] = {{"_HERE_=", "nvcc"},
                                           {"_HERE_=", "nvcc.profile"},
                                           {"CICC_PATH=", "cicc"},
                                           {"NVVMIR_LIBRARY_DIR=", "libdevice.10.bc"}};
    const char *value = strchr(setting, '=') + 1;
    value = zli_request_format(inputs->request, "%.*s", (int)strcspn(value, "\n"), value);
    if (zli_starts_with(setting, "PATH=")) *path = value;
    for (size_t i = 0; i < ZLI_COUNT(files); i++)
        if (zli_starts_with(setting, files[i][0]))
            zli_watch_add(inputs, zli_request_format(inputs->request, "%s/%s", value, files[i][1]), 0);
}

// These leave files out of the compiler's report, or bring in what zl cannot follow.
static bool is_opaque(const char *word) {
    static const char *const starts[] = {"@", "-MM", "-Wp,", "-fmodule", "-ivfsoverlay", "-remap"};
    for (size_t i = 0; i < ZLI_COUNT(starts); i++)
        if (zli_starts_with(word, starts[i])) return true;
    return strstr(word, "__DATE__") || strstr(word, "__TIME") || strstr(word, "__has_include");
}

void zli_watch_commands(zli_inputs *inputs, const char *commands) {
    static const char installed[] = "InstalledDir: "; // A new configuration file for clang would lie there.
    const char *path = "";
    zli_words words = {0};
    for (const char *line = commands; *line; line = next_line(line)) {
        bool is_nvcc = zli_starts_with(line, "#$ ");
        if (is_nvcc) line += strlen("#$ ");
        if (is_nvcc && line[strcspn(line, " =\n")] == '=') {
            watch_nvcc_setting(inputs, line, &path);
            continue;
        }
        words.count = 0;
        split_command(inputs->request, line, &words);
        if (zli_starts_with(line, installed) && words.count == 2) zli_watch_add(inputs, words.items[1], 0);
        if (is_nvcc && words.count) watch_on_path(inputs, path, words.items[0]);
        for (size_t i = 0; i < words.count; i++) inputs->is_unsure |= is_opaque(words.items[i]);
        watch_words(inputs, &words);
    }
    ZLI_VECTOR_FREE(&words);
}
