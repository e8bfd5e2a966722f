/* Weak tables: an entry lasts only as long as its key is reachable from somewhere else. */
#include "lisp.h"

Value make_table(void) {
    tn_weak_map *entries = tn_weak_map_new(self);
    Table *table = tn_new(self, table_type);
    tn_init(&table->entries, entries);
    return (Value)table;
}

static tn_weak_map *entries_of(Value table) {
    return ((Table *)to_object(table, table_type))->entries;
}

static void *as_key(Value key) {
    if (!key || is_integer(key)) fail("a weak table's key must be an object", key);
    return (void *)key;
}

void table_set(Value table, Value key, Value value) {
    /* A map holds references, and a value may be an integer, so it goes in a pair. */
    Value box = cons(value, NIL);
    tn_weak_map_put(self, entries_of(table), as_key(key), (void *)box);
}

Value table_get(Value table, Value key) {
    Value box = (Value)tn_weak_map_get(self, entries_of(table), as_key(key));
    return box ? car(box) : NIL;
}

size_t table_count(Value table) { return tn_weak_map_count(self, entries_of(table)); }
