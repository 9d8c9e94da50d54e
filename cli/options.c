// Reads a command's line, and prints its help, from the one table of options.
#include "cli.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256, OPERAND_CODE = 1, HELP_COLUMN = 28 };

static const struct option_row {
    char letter;
    const char *name, *value, *help;
} rows[OPTION_COUNT] = {
#define OPTION(id, letter, name, value, help) [OPTION_##id] = {letter, name, value, help},
#include "options.def"
};

static void print_option(const struct option_row *row) {
    int width = row->letter ? printf("  -%c, --%s", row->letter, row->name) : printf("      --%s", row->name);
    if (row->value) width += printf(" %s", row->value);
    printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", row->help);
}

void print_help(const command *chosen) {
    printf("usage: zl %s %s\n\n%c%s.\n\n", chosen->name, chosen->operands, toupper(chosen->summary[0]),
           chosen->summary + 1);
    for (const option_id *id = chosen->options; *id; id++) print_option(&rows[*id]);
    print_option(&rows[OPTION_HELP]);
    if (chosen->details) printf("\n%s", chosen->details);
}

static int code_of(option_id id) { return rows[id].letter ? rows[id].letter : FIRST_LONG_CODE + (int)id; }

static option_id id_of(int code) {
    for (option_id id = OPTION_END + 1; id < OPTION_COUNT; id++)
        if (code_of(id) == code) return id;
    return OPTION_END;
}

typedef struct getopt_tables {
    struct option names[OPTION_COUNT + 1];
    char letters[2 * OPTION_COUNT + 3];
    size_t count;
} getopt_tables;

static void offer(getopt_tables *tables, option_id id) {
    const struct option_row *row = &rows[id];
    tables->names[tables->count++] =
        (struct option){row->name, row->value ? required_argument : no_argument, NULL, code_of(id)};
    if (row->letter) tables->letters[strlen(tables->letters)] = row->letter;
    if (row->letter && row->value) tables->letters[strlen(tables->letters)] = ':';
}

static bool is_negative_number(const char *word) {
    return word[0] == '-' && (isdigit((unsigned char)word[1]) || word[1] == '.' || !strncmp(word, "-inf", 4));
}

static void append(string_list *list, const char *item) { list->items[list->count++] = item; }

static bool refuse_option(const command *chosen, int code, const char *word) {
    if (code == ':') return fail_usage("%s needs a value", word);
    if (id_of(optopt) && !strncmp(word, "--", 2))
        return fail_usage("--%s takes no value", rows[id_of(optopt)].name);
    return fail_usage("zl %s has no option -%c", chosen->name, optopt);
}

// getopt_long would take the start of a name too, which a later release's options could make ambiguous.
static bool is_unknown_name(const getopt_tables *tables, const char *word) {
    if (strncmp(word, "--", 2) != 0 || !word[2]) return false;
    size_t length = strcspn(word + 2, "=");
    for (const struct option *each = tables->names; each->name; each++)
        if (strlen(each->name) == length && !strncmp(each->name, word + 2, length)) return false;
    return true;
}

static bool read_line(const command *chosen, int argc, char **argv, command_line *line) {
    getopt_tables tables = {.letters = "-:"}; // Keep the operands in order, and leave the messages to us.
    for (const option_id *id = chosen->options; *id; id++) offer(&tables, *id);
    offer(&tables, OPTION_HELP);
    while (optind < argc) {
        if (is_negative_number(argv[optind])) {
            append(&line->operands, argv[optind++]);
            continue;
        }
        if (is_unknown_name(&tables, argv[optind]))
            return fail_usage("zl %s has no option %s", chosen->name, argv[optind]);
        int code = getopt_long(argc, argv, tables.letters, tables.names, NULL);
        if (code == '?' || code == ':') return refuse_option(chosen, code, argv[optind - 1]);
        if (code == -1) {
            line->before_dashes = line->operands.count;
            while (optind < argc) append(&line->operands, argv[optind++]);
        } else {
            append(code == OPERAND_CODE ? &line->operands : &line->values[id_of(code)], optarg);
        }
    }
    return true;
}

int start_command(const command *chosen, int argc, char **argv) {
    if (chosen->run_unparsed) return chosen->run_unparsed(argc, argv);
    size_t room = 0; // "-qqq" gives an option three times, so the bound is the letters and not the words.
    for (int i = 0; i < argc; i++) room += argv[i][0] == '-' ? strlen(argv[i]) : 1;
    const char **storage = allocate(room, (OPTION_COUNT + 1) * sizeof *storage);
    command_line line = {.operands.items = storage + OPTION_COUNT * room, .before_dashes = SIZE_MAX};
    for (size_t id = 0; id < OPTION_COUNT; id++) line.values[id].items = storage + id * room;

    bool ok = read_line(chosen, argc, argv, &line);
    if (ok && has_option(&line, OPTION_HELP))
        print_help(chosen);
    else
        ok = ok && chosen->run(&line);
    free(storage);
    if (!usage_has_failed()) return ok ? EXIT_SUCCESS : EXIT_FAILURE;
    fprintf(stderr, "usage: zl %s %s\nMore: zl %s --help\n", chosen->name, chosen->operands, chosen->name);
    return EXIT_USAGE;
}

const char *option_value(const command_line *line, option_id id) {
    return has_option(line, id) ? line->values[id].items[line->values[id].count - 1] : NULL;
}

static bool read_number(const char **text, uint32_t *number) {
    if (!isdigit((unsigned char)**text)) return false;
    char *end;
    errno = 0;
    unsigned long long value = strtoull(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return !errno && value <= UINT32_MAX;
}

bool option_number(const command_line *line, option_id id, uint32_t *number) {
    const char *text = option_value(line, id), *rest = text;
    if (!text || (read_number(&rest, number) && !*rest)) return true;
    return fail_usage("--%s takes a whole number below 2^32, not \"%s\"", rows[id].name, text);
}

bool read_sizes(option_id id, const char *text, uint32_t sizes[3]) {
    if (!text) return true;
    sizes[1] = sizes[2] = 1;
    const char *rest = text;
    for (int axis = 0; axis < 3 && read_number(&rest, &sizes[axis]) && sizes[axis]; axis++) {
        if (!*rest) return true;
        if (*rest != ',' && *rest != 'x') break;
        rest++;
    }
    return fail_usage("--%s takes one to three sizes from 1 up, such as 256 or 16,16, not \"%s\"",
                      rows[id].name, text);
}
