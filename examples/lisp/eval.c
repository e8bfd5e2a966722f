/* The evaluator. It keeps values in plain C variables, which the collector finds by itself. */
#include "lisp.h"

static struct { Symbol *quote, *choose, *define, *lambda, *yes; } keywords;

static Value second(Value list) { return car(cdr(list)); }
static Value truth(bool condition) { return condition ? (Value)keywords.yes : NIL; }
static Value left(Value arguments) { return (Value)to_integer(car(arguments)); }
static Value right(Value arguments) { return (Value)to_integer(second(arguments)); }

static Value add(Value arguments) {
    return from_integer((intptr_t)(left(arguments) + right(arguments)));
}
static Value subtract(Value arguments) {
    return from_integer((intptr_t)(left(arguments) - right(arguments)));
}
static Value less(Value arguments) {
    return truth((intptr_t)left(arguments) < (intptr_t)right(arguments));
}
static Value same(Value arguments) { return truth(car(arguments) == second(arguments)); }
static Value pair_up(Value arguments) { return cons(car(arguments), second(arguments)); }
static Value first_of(Value arguments) { return car(car(arguments)); }
static Value rest_of(Value arguments) { return cdr(car(arguments)); }
static Value new_vector(Value arguments) { return make_vector(left(arguments)); }

static Value *vector_item(Value arguments) {
    Vector *vector = to_object(car(arguments), vector_type);
    if (right(arguments) >= vector->length) fail("index out of range", second(arguments));
    return &vector->items[right(arguments)];
}

static Value vector_get(Value arguments) { return *vector_item(arguments); }

static Value vector_set(Value arguments) {
    tn_store_word(self, vector_item(arguments), second(cdr(arguments)));
    return NIL;
}

static Value write_line(FILE *out, Value value) {
    print(out, value);
    (void)fputc('\n', out);
    return NIL;
}

static Value display(Value arguments) { return write_line(stdout, car(arguments)); }
static Value write_to(Value arguments) {
    return write_line(stream_of(car(arguments)), second(arguments));
}
static Value file_open(Value arguments) { return open_file(car(arguments)); }

static Value file_close(Value arguments) {
    close_file(car(arguments));
    return NIL;
}

static Value new_table(Value arguments) {
    (void)arguments;
    return make_table();
}

static Value table_ref(Value arguments) { return table_get(car(arguments), second(arguments)); }
static Value table_size(Value arguments) {
    return from_integer((intptr_t)table_count(car(arguments)));
}

static Value table_put(Value arguments) {
    table_set(car(arguments), second(arguments), second(cdr(arguments)));
    return NIL;
}

static Value collect(Value arguments) {
    collect_garbage();
    return arguments;
}

static void define_global(Value name, Value value) {
    Symbol *symbol = to_object(name, symbol_type);
    tn_store_word(self, &symbol->global, value);
    symbol->bound = true;
}

void start_evaluator(void) {
    tn_add_roots(heap, "keywords", &keywords, sizeof keywords / sizeof(void *),
                 tn_reference_type(heap));
    keywords.quote = (Symbol *)intern("quote");
    keywords.choose = (Symbol *)intern("if");
    keywords.define = (Symbol *)intern("define");
    keywords.lambda = (Symbol *)intern("lambda");
    keywords.yes = (Symbol *)intern("t");

    static const struct {
        const char *name;
        Value (*run)(Value);
    } primitives[] = {
        {"+", add},
        {"-", subtract},
        {"<", less},
        {"eq?", same},
        {"cons", pair_up},
        {"car", first_of},
        {"cdr", rest_of},
        {"make-vector", new_vector},
        {"vector-ref", vector_get},
        {"vector-set!", vector_set},
        {"display", display},
        {"open-file", file_open},
        {"write-to", write_to},
        {"close-file", file_close},
        {"make-weak-table", new_table},
        {"table-set!", table_put},
        {"table-ref", table_ref},
        {"table-count", table_size},
        {"collect", collect},
        {"t", NULL},
    };
    for (size_t i = 0; i < sizeof primitives / sizeof *primitives; i++) {
        Value name = intern(primitives[i].name);
        ((Symbol *)name)->primitive = primitives[i].run;
        define_global(name, name);
    }
}

static Value look_up(Value name, Value environment) {
    for (; environment; environment = cdr(environment)) {
        if (car(car(environment)) == name) return cdr(car(environment));
    }
    if (!((Symbol *)name)->bound) fail("unbound variable", name);
    return ((Symbol *)name)->global;
}

static Value eval_each(Value list, Value environment) {
    if (!list) return NIL;
    Value first = eval(car(list), environment);
    return cons(first, eval_each(cdr(list), environment));
}

static Value bind(const Closure *closure, Value arguments) {
    Value environment = closure->environment;
    for (Value names = closure->parameters; names; names = cdr(names), arguments = cdr(arguments)) {
        environment = cons(cons(car(names), car(arguments)), environment);
    }
    return environment;
}

/* Runs all of a body but its last expression, which is left for a tail call. */
static Value run_until_last(Value body, Value environment) {
    for (; cdr(body); body = cdr(body)) eval(car(body), environment);
    return car(body);
}

Value eval(Value expression, Value environment) {
    while (has_type(expression, pair_type)) {
        const Symbol *head = (Symbol *)car(expression);
        Value rest = cdr(expression);
        if (head == keywords.quote) return car(rest);
        if (head == keywords.lambda) return make_closure(car(rest), cdr(rest), environment);
        if (head == keywords.define) {
            define_global(car(rest), eval(second(rest), environment));
            return car(rest);
        }
        if (head == keywords.choose) {
            expression = second(eval(car(rest), environment) ? rest : cdr(rest));
            continue;
        }
        Value function = eval(car(expression), environment);
        Value arguments = eval_each(rest, environment);
        if (has_type(function, symbol_type) && ((Symbol *)function)->primitive) {
            return ((Symbol *)function)->primitive(arguments);
        }
        const Closure *closure = to_object(function, closure_type);
        environment = bind(closure, arguments);
        expression = run_until_last(closure->body, environment);
    }
    return has_type(expression, symbol_type) ? look_up(expression, environment) : expression;
}
