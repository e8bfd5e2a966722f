#include "json.h"

#include "progress.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <yajl/yajl_parse.h>

enum { CHUNK_BYTES = 256 * 1024 };

typedef struct stream {
    const char *path;
    json_fn accept;
    void *state;
    yajl_handle parser;
    size_t depth;
    uint64_t offset; /* of the chunk that is being parsed */
} stream;

/* ---- From YAJL's callbacks to tokens -------------------------------------------------------- */

static int emit(stream *in, json_kind kind, const void *text, size_t length) {
    if (kind == JSON_END_OBJECT || kind == JSON_END_ARRAY) in->depth--;
    in->accept(in->state, &(json_token){kind, in->depth, text, length});
    if (kind == JSON_OBJECT || kind == JSON_ARRAY) in->depth++;
    return 1;
}

static int on_null(void *in) { return emit(in, JSON_NULL, "", 0); }
static int on_boolean(void *in, int value) {
    return emit(in, value ? JSON_TRUE : JSON_FALSE, "", 0);
}
static int on_object(void *in) { return emit(in, JSON_OBJECT, "", 0); }
static int on_end_object(void *in) { return emit(in, JSON_END_OBJECT, "", 0); }
static int on_array(void *in) { return emit(in, JSON_ARRAY, "", 0); }
static int on_end_array(void *in) { return emit(in, JSON_END_ARRAY, "", 0); }

static int on_number(void *in, const char *text, size_t length) {
    return emit(in, JSON_NUMBER, text, length);
}

static int on_string(void *in, const unsigned char *text, size_t length) {
    return emit(in, JSON_STRING, text, length);
}

static int on_key(void *in, const unsigned char *text, size_t length) {
    return emit(in, JSON_KEY, text, length);
}

/* YAJL does not check its own allocations. */
static void *parser_realloc(void *unused, void *memory, size_t bytes) {
    (void)unused;
    return reallocate(memory, bytes, 1);
}

static void *parser_malloc(void *unused, size_t bytes) {
    return parser_realloc(unused, NULL, bytes);
}

static void parser_free(void *unused, void *memory) {
    (void)unused;
    free(memory);
}

static yajl_handle new_parser(stream *in) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end_object,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end_array,
    };
    static yajl_alloc_funcs memory = {parser_malloc, parser_realloc, parser_free, NULL};
    yajl_handle parser = yajl_alloc(&callbacks, &memory, in);
    /* A name in another encoding is no reason to refuse a file: it is mended on the way out. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    return parser;
}

/* ---- Reading -------------------------------------------------------------------------------- */

static void refuse_compressed(const char *path, const unsigned char *start, size_t length) {
    static const struct {
        const char *magic, *tool;
    } formats[] = {{"\x1f\x8b", "gunzip"},
                   {"\x28\xb5\x2f\xfd", "unzstd"},
                   {"\3757zXZ", "unxz"},
                   {"BZh", "bunzip2"},
                   {"PK\3\4", "unzip"}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        size_t needed = strlen(formats[i].magic);
        if (length >= needed && memcmp(start, formats[i].magic, needed) == 0)
            fail("%s is compressed: unpack it with %s first", path, formats[i].tool);
    }
}

static _Noreturn void fail_syntax(const stream *in) {
    const char *reason = (const char *)yajl_get_error(in->parser, 0, NULL, 0);
    fail("%s is not JSON: near byte %" PRIu64 ", %.*s", in->path,
         in->offset + yajl_get_bytes_consumed(in->parser), (int)strcspn(reason, ".\n"), reason);
}

static void parse_file(stream *in, FILE *file) {
    struct stat status = {0};
    if (fstat(fileno(file), &status) == 0 && S_ISDIR(status.st_mode))
        fail("%s is a folder, not a file", in->path);

    unsigned char *chunk = allocate(CHUNK_BYTES, 1);
    for (size_t length; (length = fread(chunk, 1, CHUNK_BYTES, file)) > 0; in->offset += length) {
        if (in->offset == 0) refuse_compressed(in->path, chunk, length);
        if (yajl_parse(in->parser, chunk, length) != yajl_status_ok) fail_syntax(in);
        progress_show("Reading", in->offset + length, (uint64_t)status.st_size);
    }
    if (ferror(file)) fail("cannot read %s: %s", in->path, strerror(errno));
    if (in->offset == 0) fail("%s is empty", in->path);
    free(chunk);
    progress_end();
}

bool json_read(const char *path, json_ending ending, json_fn accept, void *state) {
    FILE *file = fopen(path, "rbe");
    if (!file) fail("cannot open %s: %s", path, strerror(errno));
    stream in = {.path = path, .accept = accept, .state = state};
    in.parser = new_parser(&in);
    parse_file(&in, file);
    (void)fclose(file);

    /* YAJL is not told where a truncated file ends, or it would take half a number for a whole. */
    bool whole = in.depth == 0;
    if (whole && yajl_complete_parse(in.parser) != yajl_status_ok)
        fail("%s is not JSON: it holds no complete value", path);
    if (!whole && ending == JSON_MUST_BE_WHOLE)
        fail("%s is truncated: it breaks off after %s", path, format_size((double)in.offset).text);
    yajl_free(in.parser);
    return whole;
}

bool json_is(const json_token *token, const char *word) {
    return token->length == strlen(word) && memcmp(token->text, word, token->length) == 0;
}

double json_double(const json_token *token) {
    char digits[64] = {0};
    if (token->kind != JSON_NUMBER || token->length >= sizeof digits) return NAN;
    memcpy(digits, token->text, token->length);
    return strtod(digits, NULL);
}
