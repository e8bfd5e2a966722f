/* Values and the heap: nearly all that the Lisp says to the collector is here. */
#include "lisp.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

tn_heap *heap;
tn_thread *self;
tn_type pair_type, closure_type, vector_type, symbol_type, table_type, file_type;

static Pair *symbols;

#define VALUE(T, member) TN_TAGGED(T, member, 1, TN_TAG(0))

static bool out_of_memory(tn_thread *thread, size_t bytes, void *data) {
    (void)thread, (void)data;
    fail("out of memory; bytes wanted", from_integer((intptr_t)bytes));
}

static void define_types(void) {
    typedef struct {
        Value value;
    } Item;
    tn_type item = TN_DEFINE_FIELDS(heap, Item, VALUE(Item, value));

    pair_type = TN_DEFINE_FIELDS(heap, Pair, VALUE(Pair, car), VALUE(Pair, cdr));
    closure_type = TN_DEFINE_FIELDS(heap, Closure, VALUE(Closure, parameters), VALUE(Closure, body),
                                    VALUE(Closure, environment));
    vector_type = TN_DEFINE_TAIL(heap, Vector, items, item);
    symbol_type = TN_DEFINE_TAIL(heap, Symbol, name, TN_DEFINE(heap, char), VALUE(Symbol, global));
    table_type = TN_DEFINE(heap, Table, entries);
    file_type = TN_DEFINE(heap, File);
}

void start_heap(void) {
    heap = tn_heap_create(&(tn_options){.manual_finalizers = true});
    if (!heap) exit(EXIT_FAILURE);
    self = tn_attach(heap);
    tn_on_exhaustion(heap, out_of_memory, NULL);
    TN_ADD_ROOT(heap, symbols);
    define_types();
}

void fail(const char *message, Value culprit) {
    (void)fprintf(stderr, "error: %s: ", message);
    print(stderr, culprit);
    (void)fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

intptr_t to_integer(Value value) {
    if (!is_integer(value)) fail("not an integer", value);
    return (intptr_t)value >> 1;
}

void *to_object(Value value, tn_type type) {
    if (!has_type(value, type)) fail("wrong type", value);
    return (void *)value;
}

Value cons(Value car, Value cdr) {
    Pair *pair = tn_new(self, pair_type);
    tn_init(&pair->car, car);
    tn_init(&pair->cdr, cdr);
    return (Value)pair;
}

Value make_closure(Value parameters, Value body, Value environment) {
    Closure *closure = tn_new(self, closure_type);
    *closure = (Closure){parameters, body, environment};
    return (Value)closure;
}

Value make_vector(size_t length) {
    Vector *vector = tn_new_array(self, vector_type, length);
    vector->length = length;
    return (Value)vector;
}

Value intern(const char *name) {
    for (Value rest = (Value)symbols; rest; rest = cdr(rest)) {
        if (strcmp(((Symbol *)car(rest))->name, name) == 0) return car(rest);
    }
    size_t size = strlen(name) + 1;
    Symbol *symbol = tn_new_array(self, symbol_type, size);
    memcpy(symbol->name, name, size);
    symbols = (Pair *)cons((Value)symbol, (Value)symbols);
    return (Value)symbol;
}

void print(FILE *out, Value value) {
    if (is_integer(value)) {
        (void)fprintf(out, "%" PRIdPTR, to_integer(value));
    } else if (has_type(value, symbol_type)) {
        (void)fputs(((Symbol *)value)->name, out);
    } else if (value && !has_type(value, pair_type)) {
        (void)fprintf(out, "#<%s>", tn_type_name(tn_type_of(self, (void *)value)));
    } else {
        (void)fputc('(', out);
        for (; has_type(value, pair_type); value = cdr(value)) {
            print(out, car(value));
            if (cdr(value)) (void)fputs(has_type(cdr(value), pair_type) ? " " : " . ", out);
        }
        if (value) print(out, value);
        (void)fputc(')', out);
    }
}
