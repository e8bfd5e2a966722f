#include "snapshot_file.h"

#include "json.h"

#include <inttypes.h>
#include <stdarg.h>

enum { MOST_FIELDS = 32 };

/* The keys and field names that belong to a table. */
typedef struct table_words {
    const char *rows, *count, *fields, *kinds;
    const char *columns[MOST_COLUMNS];
} table_words;

static const table_words node_words = {"nodes",
                                       "node_count",
                                       "node_fields",
                                       "node_types",
                                       {"type", "name", "id", "self_size", "edge_count"}};
static const table_words edge_words = {
    "edges", "edge_count", "edge_fields", "edge_types", {"type", "name_or_index", "to_node"}};

typedef struct table_reader {
    const table_words *words;
    file_table *table;
    column *destinations[MOST_FIELDS]; /* by field; NULL drops it */
    size_t field;                      /* that comes next */
    unsigned described;                /* a bit for each column that some field fills */
    bool counted;
} table_reader;

typedef struct reader reader;
typedef void (*value_fn)(reader *in, const json_token *token);

struct reader {
    snapshot_file file;
    table_reader tables[2];
    bool in_header, saw_header;
    value_fn read_value; /* takes each token of the latest key's value; NULL skips it */
    table_reader *current;
};

void fail_damaged(const snapshot_file *file, const char *format, ...) {
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fail("%s is damaged: %s", file->path, cause);
}

/* ---- Values --------------------------------------------------------------------------------- */

static void read_count(reader *in, const json_token *token) {
    table_reader *current = in->current;
    if (!json_unsigned(token, &current->table->rows) || current->table->rows >= UINT32_MAX)
        fail_damaged(&in->file, "%s is not a whole number below %s", current->words->count,
                     format_count(UINT32_MAX).text);
    current->counted = true;
}

static void read_field(reader *in, const json_token *token) {
    table_reader *current = in->current;
    if (token->kind != JSON_STRING) return;
    if (current->table->width == MOST_FIELDS)
        fail_damaged(&in->file, "it has more than %d %s", MOST_FIELDS, current->words->fields);
    size_t field = current->table->width++;
    for (unsigned i = 0; i < MOST_COLUMNS && current->words->columns[i]; i++) {
        if (!json_is(token, current->words->columns[i])) continue;
        current->destinations[field] = &current->table->columns[i];
        current->described |= 1U << i;
    }
}

/* The kinds are the one list among the fields' types: snapshot.meta.node_types[i][kind]. */
static void read_kind(reader *in, const json_token *token) {
    if (token->kind == JSON_STRING && token->depth == 5)
        names_add(&in->current->table->kinds, (name){token->text, token->length});
}

static bool is_own_bracket(const json_token *token) {
    return token->depth == 1 && (token->kind == JSON_ARRAY || token->kind == JSON_END_ARRAY);
}

static void read_number(reader *in, const json_token *token) {
    table_reader *current = in->current;
    uint64_t value;
    if (!json_unsigned(token, &value)) {
        if (is_own_bracket(token)) return;
        fail_damaged(&in->file, "its %s hold something that is not a whole number from 0 to 10^19",
                     current->words->rows);
    }
    column *destination = current->destinations[current->field];
    if (destination) column_push(destination, value);
    if (++current->field == current->table->width) current->field = 0;
}

static void read_string(reader *in, const json_token *token) {
    if (is_own_bracket(token)) return;
    if (token->kind != JSON_STRING) fail_damaged(&in->file, "its strings hold something else");
    names_add(&in->file.strings, (name){token->text, token->length});
}

/* ---- Keys ----------------------------------------------------------------------------------- */

static void check_description(const reader *in, const table_reader *current) {
    const table_words *words = current->words;
    if (!in->saw_header)
        fail("%s is not a heap snapshot: it does not start with a \"snapshot\" header",
             in->file.path);
    for (unsigned i = 0; i < MOST_COLUMNS && words->columns[i]; i++)
        if (!(current->described >> i & 1))
            fail_damaged(&in->file, "its %s lack \"%s\"", words->fields, words->columns[i]);
}

static _Noreturn void fail_trace(const char *path) {
    fail("%s looks like a trace, not a heap snapshot: try 'tenure report'", path);
}

static value_fn start_section(reader *in, const json_token *key) {
    in->in_header = json_is(key, "snapshot");
    in->saw_header |= in->in_header;
    for (in->current = in->tables; in->current < in->tables + 2; in->current++) {
        if (!json_is(key, in->current->words->rows)) continue;
        check_description(in, in->current);
        return read_number;
    }
    if (json_is(key, "traceEvents")) fail_trace(in->file.path);
    if (json_is(key, "profiles"))
        fail("%s looks like a profile, not a heap snapshot: open it in speedscope", in->file.path);
    return json_is(key, "strings") ? read_string : NULL;
}

static value_fn start_header_entry(reader *in, const json_token *key) {
    for (in->current = in->tables; in->current < in->tables + 2; in->current++) {
        const table_words *words = in->current->words;
        if (key->depth == 2 && json_is(key, words->count)) return read_count;
        if (key->depth == 3 && json_is(key, words->fields)) return read_field;
        if (key->depth == 3 && json_is(key, words->kinds)) return read_kind;
    }
    return NULL;
}

static void accept_token(void *state, const json_token *token) {
    reader *in = state;
    if (token->depth == 0) {
        if (token->kind == JSON_ARRAY) fail_trace(in->file.path);
    } else if (token->kind == JSON_KEY) {
        in->read_value = token->depth == 1 ? start_section(in, token)
                         : in->in_header   ? start_header_entry(in, token)
                                           : NULL;
    } else if (in->read_value) {
        in->read_value(in, token);
        if (in->read_value == read_count) in->read_value = NULL;
    }
}

/* ---- The whole file ------------------------------------------------------------------------- */

static void check_table(const reader *in, const table_reader *current) {
    const table_words *words = current->words;
    check_description(in, current);
    if (!current->counted) fail_damaged(&in->file, "it has no %s", words->count);
    if (current->field != 0)
        fail_damaged(&in->file, "the last of its %s is cut short", words->rows);
    for (unsigned i = 0; i < MOST_COLUMNS && words->columns[i]; i++) {
        size_t found = current->table->columns[i].count;
        if (found != current->table->rows)
            fail_damaged(&in->file, "%s is %" PRIu64 ", but it has %zu %s", words->count,
                         current->table->rows, found, words->rows);
    }
}

snapshot_file snapshot_file_read(const char *path) {
    reader in = {.file.path = path};
    in.tables[0] = (table_reader){.words = &node_words, .table = &in.file.nodes};
    in.tables[1] = (table_reader){.words = &edge_words, .table = &in.file.edges};
    json_read(path, JSON_MUST_BE_WHOLE, accept_token, &in);
    check_table(&in, &in.tables[0]);
    check_table(&in, &in.tables[1]);
    return in.file;
}

static void free_table(file_table *table) {
    names_free(&table->kinds);
    for (size_t i = 0; i < MOST_COLUMNS; i++) column_free(&table->columns[i]);
}

void snapshot_file_free(snapshot_file *file) {
    free_table(&file->nodes);
    free_table(&file->edges);
    names_free(&file->strings);
}
