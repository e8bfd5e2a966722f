/* A small Lisp on Tenure. docs/guide.md walks through it. */
#ifndef LISP_H
#define LISP_H

#include <stdio.h>
#include <tenure.h>

/* An odd word is an integer. Any other is a reference, and zero is the empty list. */
typedef uintptr_t Value;
#define NIL ((Value)0)

typedef struct {
    Value car, cdr;
} Pair;

typedef struct {
    Value parameters, body, environment;
} Closure;

typedef struct {
    size_t length;
    Value items[];
} Vector;

typedef struct {
    Value global;
    Value (*primitive)(Value arguments);
    bool bound;
    char name[];
} Symbol;

typedef struct {
    tn_weak_map *entries;
} Table;

typedef struct {
    FILE *stream; /* NULL once it is closed */
} File;

extern tn_heap *heap;
extern tn_thread *self;
extern tn_type pair_type, closure_type, vector_type, symbol_type, table_type, file_type;

static inline Value from_integer(intptr_t number) { return (Value)number << 1 | 1; }
static inline bool is_integer(Value value) { return value & 1; }

static inline bool has_type(Value value, tn_type type) {
    return !is_integer(value) && tn_type_of(self, (void *)value) == type;
}

/* value.c */
void start_heap(void);
_Noreturn void fail(const char *message, Value culprit);
intptr_t to_integer(Value value);
void *to_object(Value value, tn_type type);
Value cons(Value car, Value cdr);
Value make_closure(Value parameters, Value body, Value environment);
Value make_vector(size_t length);
Value intern(const char *name);
void print(FILE *out, Value value);

static inline Value car(Value pair) { return ((Pair *)to_object(pair, pair_type))->car; }
static inline Value cdr(Value pair) { return ((Pair *)to_object(pair, pair_type))->cdr; }

/* table.c */
Value make_table(void);
void table_set(Value table, Value key, Value value);
Value table_get(Value table, Value key);
size_t table_count(Value table);

/* file.c */
void collect_garbage(void);
Value open_file(Value name);
FILE *stream_of(Value value);
void close_file(Value value);

/* read.c: returns false at the end of the input. */
bool read_value(FILE *in, Value *value);

/* eval.c */
void start_evaluator(void);
Value eval(Value expression, Value environment);

#endif
