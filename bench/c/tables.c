/* Queries that each read columns of 16 KiB to 1 MiB, and group rows in a hash table that doubles as
 * it fills. The last few results and columns are kept. So most bytes are in large objects, and
 * large arrays of references are filled with young entries. */
#include "bench.h"

enum {
    QUERIES = 900,
    COLUMNS_PER_QUERY = 12,
    BYTES_PER_ROW = 64,
    KEPT_COLUMNS = 96,
    KEPT_RESULTS = 32,
    STEPS_PER_READING = 1000,
};

typedef struct Group {
    MEM_HEADER
    struct Group *chain;
    uint32_t key, sum;
} Group;
MEM_TYPE(Group, 1);

typedef struct {
    MEM_HEADER
    MemRefs *buckets;
    uint32_t count;
} Table;
MEM_TYPE(Table, 1);

static void link_group(MemRefs *buckets, Group *group) {
    size_t place = group->key & (buckets->length - 1);
    MEM_SET(group, chain, buckets->at[place]);
    MEM_SET(buckets, at[place], group);
}

static void grow(Table *table) {
    MemRefs *before = table->buckets, *buckets = mem_new_refs(2 * before->length);
    for (size_t i = 0; i < before->length; i++) {
        for (Group *group = before->at[i], *next; group; group = next) {
            next = group->chain;
            link_group(buckets, group);
        }
        bench_step();
    }
    MEM_SET(table, buckets, buckets);
    MEM_FREE(before);
}

static void add(Table *table, uint32_t key, uint32_t amount) {
    Group *group = table->buckets->at[key & (table->buckets->length - 1)];
    while (group && group->key != key) group = group->chain;
    if (!group) {
        if (table->count++ == table->buckets->length) grow(table);
        group = MEM_NEW(Group);
        group->key = key;
        link_group(table->buckets, group);
    }
    group->sum += amount;
}

static Table *run_query(MemRefs *columns) {
    MemRefs *buckets = mem_new_refs(16);
    Table *table = MEM_NEW(Table);
    MEM_INIT(table, buckets, buckets);
    uint32_t keys = 1024u << random_below(10);
    for (int i = 0; i < COLUMNS_PER_QUERY; i++) {
        uint32_t scale = 16384u << random_below(6), place = random_below(4 * KEPT_COLUMNS);
        MemBytes *column = filled_bytes(scale + random_below(scale), place);
        for (size_t at = 0; at < column->length; at += BYTES_PER_ROW) {
            add(table, random_below(keys), column->at[at]);
            bench_step();
        }
        if (place < KEPT_COLUMNS) {
            MEM_FREE(columns->at[place]);
            MEM_SET(columns, at[place], column);
        } else {
            MEM_FREE(column);
        }
    }
    return table;
}

/* This is its last use. */
static uint32_t digest(Table *table) {
    uint32_t sum = table->count;
    for (size_t i = 0; i < table->buckets->length; i++) {
        for (Group *group = table->buckets->at[i], *next; group; group = next) {
            sum += group->key ^ group->sum;
            next = group->chain;
            MEM_FREE(group);
        }
        bench_step();
    }
    MEM_FREE(table->buckets);
    MEM_FREE(table);
    return sum;
}

int main(int argc, char **argv) {
    bench_begin(argc, argv, STEPS_PER_READING);
    MEM_REGISTER(Group);
    MEM_REGISTER(Table);

    MemRefs *columns = mem_new_refs(KEPT_COLUMNS), *results = mem_new_refs(KEPT_RESULTS);
    uint32_t checksum = 0;
    for (int i = 0; i < QUERIES; i++) {
        Table *table = run_query(columns);
        if (i >= KEPT_RESULTS) checksum = mix(checksum, digest(results->at[i % KEPT_RESULTS]));
        MEM_SET(results, at[i % KEPT_RESULTS], table);
    }
    bench_end("tables", checksum);
}
