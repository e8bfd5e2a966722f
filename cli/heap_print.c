#include "heap.h"

#include "text.h"

#include <inttypes.h>

enum { LONGEST_NAME = 100 };

void print_name(name text) {
    size_t length = text.length;
    if (length > LONGEST_NAME) {
        length = LONGEST_NAME;
        while (length > 0 && (text.text[length] & 0xc0) == 0x80) length--; /* inside a character */
    }
    put_terminal(stdout, text.text, length);
    if (length < text.length) printf("...");
}

void print_node(const snapshot *heap, uint32_t node) {
    name type = node_type_name(heap, node), own = node_name(heap, node);
    print_name(type);
    if (node_type(heap, node) == ROOTS_TYPE) return;
    printf(" @%" PRIu64, column_get(&heap->ids, node));
    if (own.length == 0 || name_compare(own, type) == 0) return;
    printf(" \"");
    print_name(own);
    putchar('"');
}

void print_rows_left(size_t rows, view_options options, const char *noun) {
    int64_t left = (int64_t)(rows - rows_shown(rows, options));
    if (left > 0)
        printf("and %s more %s%s: see --top\n", format_count(left).text, noun, plural(left));
}

void print_json_name(const char *key, name text) {
    printf("\"%s\":", key);
    put_json(stdout, text.text, text.length);
}

void print_json_node(const snapshot *heap, uint32_t node) {
    printf("\"id\":%" PRIu64 ",", column_get(&heap->ids, node));
    print_json_name("type", node_type_name(heap, node));
    putchar(',');
    print_json_name("name", node_name(heap, node));
}

void print_json_tally(tally total) {
    printf("\"count\":%" PRId64 ",\"size\":%" PRId64 ",\"retained\":%" PRId64, total.count,
           total.size, total.retained);
}

void start_json_row(size_t index) { printf("%s\n{", index ? "," : ""); }
