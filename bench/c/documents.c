/* A service that parses documents of nested lists, numbers and strings. Lists grow by doubling.
 * Most documents die at once; some go into a small pool and a few into a large one, each in the
 * place of a random other. So lifetimes have a long tail, and sizes are mixed. */
#include "bench.h"

enum {
    DOCUMENTS = 700000,
    DEPTH = 3,
    RECENT = 500,
    ARCHIVE = 16000,
    STEPS_PER_READING = 12,
};

/* A list has `items` and a count; a string has `text`; anything else is a number. */
typedef struct {
    MEM_HEADER
    MemRefs *items;
    MemBytes *text;
    uint32_t number;
} Value;
MEM_TYPE(Value, 2);

static void append(Value *list, Value *item) {
    MemRefs *items = list->items;
    if (list->number == items->length) {
        MemRefs *larger = mem_new_refs(2 * items->length);
        for (size_t i = 0; i < items->length; i++) MEM_INIT(larger, at[i], items->at[i]);
        MEM_FREE(items);
        items = larger;
        MEM_SET(list, items, items);
    }
    MEM_SET(items, at[list->number], item);
    list->number++;
}

static Value *parse(int depth) {
    uint32_t dice = depth == DEPTH ? 0 : random_below(1 << 16), kind = dice % 8;
    Value *value = MEM_NEW(Value);
    if (depth && kind < 3) {
        MemRefs *items = mem_new_refs(2);
        MEM_SET(value, items, items);
        for (uint32_t left = 1 + random_below(12); left; left--) append(value, parse(depth - 1));
    } else if (kind < 6) {
        MemBytes *text = filled_bytes(8 + (dice / 8 % 16 ? dice / 128 % 24 : dice / 128), dice);
        MEM_SET(value, text, text);
    } else {
        value->number = dice;
    }
    return value;
}

static uint32_t digest(const Value *value) {
    uint32_t sum = value->text ? digest_bytes(value->text) : value->number;
    for (uint32_t i = 0; value->items && i < value->number; i++)
        sum = mix(sum, digest(value->items->at[i]));
    return sum;
}

static void free_value(Value *value) {
    for (uint32_t i = 0; value->items && i < value->number; i++) free_value(value->items->at[i]);
    MEM_FREE(value->items);
    MEM_FREE(value->text);
    MEM_FREE(value);
}

/* Returns the one that leaves, or NULL. */
static Value *swap_into(MemRefs *pool, Value *document) {
    uint32_t place = random_below((uint32_t)pool->length);
    Value *evicted = pool->at[place];
    MEM_SET(pool, at[place], document);
    return evicted;
}

int main(int argc, char **argv) {
    bench_begin(argc, argv, STEPS_PER_READING);
    MEM_REGISTER(Value);

    MemRefs *recent = mem_new_refs(RECENT), *archive = mem_new_refs(ARCHIVE);
    uint32_t checksum = 0;
    for (int i = 0; i < DOCUMENTS; i++) {
        Value *leaving = parse(DEPTH);
        if (i % 3 == 0) leaving = swap_into(recent, leaving);
        if (i % 9 == 0 && leaving) leaving = swap_into(archive, leaving);
        if (leaving) checksum = mix(checksum, digest(leaving));
        if (MEM_MANUAL && leaving) free_value(leaving);
        bench_step();
    }
    bench_end("documents", checksum);
}
