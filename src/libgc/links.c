/* Disappearing links. A link may be anywhere, and is named by its address, so they are in hash
 * tables: open ones, with a mark where an entry has been. */
#include "libgc/layer.h"

#define VACATED ((void **)1)

typedef struct link_entry {
    void **link; /* NULL if the place was never used */
    const void *object;
} link_entry;

typedef struct link_table {
    link_entry *entries;
    size_t capacity; /* zero, or a power of two */
    size_t count, vacated;
} link_table;

static link_table short_links, long_links;

/* The link's entry; or else where it would go. Neighbouring links stay together. */
static link_entry *place_of(const link_table *table, void **link) {
    uintptr_t word = (uintptr_t)link / WORD;
    link_entry *vacant = NULL;
    for (size_t at = (word / 8 * UINT64_C(0x9e3779b97f4a7c15) >> 32) + word % 8;; at++) {
        link_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (entry->link == link) return entry;
        if (entry->link == VACATED && !vacant) vacant = entry;
        if (!entry->link) return vacant ? vacant : entry;
    }
}

static link_entry *find_link(const link_table *table, void **link) {
    link_entry *entry = table->count && link > VACATED ? place_of(table, link) : NULL;
    return entry && entry->link == link ? entry : NULL;
}

/* Leaves it from a quarter to half full. Returns false if there is no memory. */
static bool rebuild_links(link_table *table) {
    link_table rebuilt = {.capacity = 64, .count = table->count};
    while (rebuilt.capacity < 2 * table->count) rebuilt.capacity *= 2;
    rebuilt.entries = calloc(rebuilt.capacity, sizeof(link_entry));
    if (!rebuilt.entries) return false;
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->entries[i].link > VACATED)
            *place_of(&rebuilt, table->entries[i].link) = table->entries[i];
    }
    link_entry *before = table->entries;
    *table = rebuilt;
    free(before);
    return true;
}

static void remove_link(link_table *table, link_entry *entry) {
    entry->link = VACATED;
    table->count--;
    table->vacated++;
}

static int put_link(link_table *table, void **link, const void *object) {
    if (4 * (table->count + table->vacated + 1) > 3 * table->capacity && !rebuild_links(table))
        return GC_NO_MEMORY;
    link_entry *entry = place_of(table, link);
    entry->object = object;
    if (entry->link == link) return GC_DUPLICATE;
    table->vacated -= entry->link == VACATED;
    table->count++;
    entry->link = link;
    return GC_SUCCESS;
}

static void expect_link(void **link) {
    if (!link || (uintptr_t)link % WORD)
        gc_abort("a disappearing link must be aligned, and not NULL");
}

static int register_link(link_table *table, void **link, const void *object) {
    expect_link(link);
    if (GC_find_leak) return GC_UNIMPLEMENTED;
    gc_lock();
    int result = put_link(table, link, object);
    gc_unlock();
    tn_keep_alive(object);
    return result;
}

static int unregister_link(link_table *table, void **link) {
    gc_lock();
    link_entry *entry = find_link(table, link);
    if (entry) remove_link(table, entry);
    gc_unlock();
    return entry != NULL;
}

static int move_link(link_table *table, void **link, void **new_link) {
    expect_link(new_link);
    gc_lock();
    const link_entry *entry = find_link(table, link);
    int result = !entry                       ? GC_NOT_FOUND
                 : link == new_link           ? GC_SUCCESS
                 : find_link(table, new_link) ? GC_DUPLICATE
                                              : put_link(table, new_link, entry->object);
    if (result == GC_SUCCESS && link != new_link) remove_link(table, find_link(table, link));
    gc_unlock();
    return result;
}

EXPORT int GC_general_register_disappearing_link(void **link, const void *object) {
    return register_link(&short_links, link, object);
}
EXPORT int GC_register_long_link(void **link, const void *object) {
    return register_link(&long_links, link, object);
}
EXPORT int GC_unregister_disappearing_link(void **link) {
    return unregister_link(&short_links, link);
}
EXPORT int GC_unregister_long_link(void **link) { return unregister_link(&long_links, link); }
EXPORT int GC_move_disappearing_link(void **link, void **new_link) {
    return move_link(&short_links, link, new_link);
}
EXPORT int GC_move_long_link(void **link, void **new_link) {
    return move_link(&long_links, link, new_link);
}

EXPORT int GC_register_disappearing_link(void **link) {
    if (!map_contains(&gc.map, link))
        gc_abort("GC_register_disappearing_link of a link outside the heap");
    return register_link(&short_links, link, link);
}

/* ---- In a collection ---- */

/* That includes memory that has been freed. */
static bool is_gone(const void *address) {
    if (!map_contains(&gc.map, address)) return false;
    cell_ref cell = cell_around(&gc.map, address);
    return !cell.block || !bit_test(cell.block->mark, cell.index);
}

static bool is_in_an_object(void **link) {
    return !map_contains(&gc.map, link) || space_find_object(gc_space(), link).block;
}

static void settle_links(link_table *table, bool clears, bool forgets) {
    for (link_entry *entry = table->entries; entry < table->entries + table->capacity; entry++) {
        if (entry->link <= VACATED) continue;
        bool cleared = clears && is_gone(entry->object);
        if (cleared && is_in_an_object(entry->link)) STORE(*entry->link, NULL);
        if (cleared || (forgets && is_gone(entry->link))) remove_link(table, entry);
    }
    if (table->capacity > 64 && table->count < table->capacity / 16) rebuild_links(table);
}

void clear_short_links(void) { settle_links(&short_links, true, false); }

/* Only now is it known which links lie in dead objects. */
void clear_long_links(void) {
    settle_links(&short_links, false, true);
    settle_links(&long_links, true, true);
}

void print_links(void) {
    for (const link_table *table = &short_links; table;
         table = table == &short_links ? &long_links : NULL) {
        for (const link_entry *entry = table->entries; entry < table->entries + table->capacity;
             entry++) {
            if (entry->link > VACATED)
                GC_printf("%s link at %p to %p\n", table == &short_links ? "short" : "long",
                          (void *)entry->link, entry->object);
        }
    }
}
