/* A compiler's passes: each rewrites every function of a program into new trees, with lists of
 * bindings that die at once. A function lives for one whole pass, so everything that survives is
 * promoted and then dies. Programs differ in size, and each is dropped all at once. */
#include "bench.h"

enum {
    PROGRAMS = 8,
    PASSES = 6,
    MOST_FUNCTIONS = 12000,
    DEPTH = 10,
    STEPS_PER_READING = 6,
};

/* A leaf has no children, and is a variable's number. Otherwise `value` binds one. */
typedef struct Tree {
    MEM_HEADER
    struct Tree *left, *right;
    uint32_t value;
} Tree;
MEM_TYPE(Tree, 2);

typedef struct Binding {
    MEM_HEADER
    struct Binding *outer;
    MemBytes *name;
    uint32_t variable;
} Binding;
MEM_TYPE(Binding, 2);

typedef struct Function {
    MEM_HEADER
    struct Function *next;
    Tree *body;
    MemBytes *notes;
} Function;
MEM_TYPE(Function, 3);

static Tree *new_tree(Tree *left, Tree *right, uint32_t value) {
    Tree *tree = MEM_NEW(Tree);
    MEM_INIT(tree, left, left);
    MEM_INIT(tree, right, right);
    tree->value = value;
    return tree;
}

static Tree *parse(int depth) {
    uint32_t dice = random_below(1 << 16);
    if (!depth || (depth < DEPTH - 2 && dice % 3 == 0)) return new_tree(NULL, NULL, dice);
    Tree *left = parse(depth - 1);
    return new_tree(left, parse(depth - 1), dice);
}

/* This is the last use of `tree`. */
static Tree *rewrite(Tree *tree, Binding *scope) {
    Tree *result;
    if (tree->left) {
        MemBytes *name = filled_bytes(8, tree->value);
        Binding *inner = MEM_NEW(Binding);
        MEM_INIT(inner, outer, scope);
        MEM_INIT(inner, name, name);
        inner->variable = tree->value;
        Tree *right = rewrite(tree->left, inner), *left = rewrite(tree->right, inner);
        result = new_tree(left, right, left->value + right->value);
        MEM_FREE(name);
        MEM_FREE(inner);
    } else {
        while (scope->outer && (scope->variable ^ tree->value) % 4) scope = scope->outer;
        result = new_tree(NULL, NULL, mix(tree->value, digest_bytes(scope->name)));
    }
    MEM_FREE(tree);
    return result;
}

static void free_tree(Tree *tree) {
    if (MEM_MANUAL && tree->left) {
        free_tree(tree->left);
        free_tree(tree->right);
    }
    MEM_FREE(tree);
}

static Function *new_function(Tree *body, Function *next) {
    MemBytes *notes = filled_bytes(64 + body->value % 256, body->value);
    Function *function = MEM_NEW(Function);
    MEM_INIT(function, next, next);
    MEM_INIT(function, body, body);
    MEM_INIT(function, notes, notes);
    bench_step();
    return function;
}

/* Takes the first function off a list, and leaves it nothing for a stale pointer to retain. */
static Tree *take_body(Function **list) {
    Function *function = *list;
    Tree *body = function->body;
    *list = function->next;
    MEM_SET(function, next, NULL);
    MEM_SET(function, body, NULL);
    MEM_FREE(function->notes);
    MEM_FREE(function);
    return body;
}

static NOINLINE uint32_t compile(uint32_t functions) {
    Function *program = NULL;
    while (functions--) program = new_function(parse(DEPTH), program);
    for (int pass = 0; pass < PASSES; pass++) {
        Function *rewritten = NULL;
        while (program) rewritten = new_function(rewrite(take_body(&program), NULL), rewritten);
        program = rewritten;
    }
    uint32_t checksum = 0;
    while (program) {
        checksum = mix(checksum, digest_bytes(program->notes));
        free_tree(take_body(&program));
    }
    return checksum;
}

int main(int argc, char **argv) {
    bench_begin(argc, argv, STEPS_PER_READING);
    MEM_REGISTER(Tree);
    MEM_REGISTER(Binding);
    MEM_REGISTER(Function);

    uint32_t checksum = 0;
    for (int i = 0; i < PROGRAMS; i++) checksum = mix(checksum, compile(MOST_FUNCTIONS >> i % 4));
    bench_end("passes", checksum);
}
