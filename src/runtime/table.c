#include "runtime/table.h"

enum { FIRST_CAPACITY = 4, SAMPLE = 64, PLACES_BETWEEN_POLLS = 256 };

tn_type table_places_type(tn_heap *heap) {
    tn_type place = TN_DEFINE(heap, table_place, holder);
    return place ? TN_DEFINE_TAIL(heap, table_places, each, place) : NULL;
}

static size_t first_place(const table_places *places, uint32_t hash) {
    return (hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (places->capacity - 1);
}

static size_t next_place(const table_places *places, size_t at) {
    return (at + 1) & (places->capacity - 1);
}

static void *held_object(tn_thread *self, const table *set, void *holder) {
    return holder && set->weak ? tn_ephemeron_key(self, holder) : holder;
}

void *table_find(tn_thread *self, const table *set, const void *key, uint32_t hash,
                 tn_equal_fn equal) {
    const table_places *places = tn_load(&set->places);
    if (!places) return NULL;
    for (size_t at = first_place(places, hash);; at = next_place(places, at)) {
        void *holder = tn_load(&places->each[at].holder);
        if (!holder) return NULL;
        show_acquire(set);
        void *object =
            TN_LOAD_(places->each[at].hash) == hash ? held_object(self, set, holder) : NULL;
        if (object && equal(object, key)) return object;
    }
}

/* ---- Under the lock ---- */

/* Returns whether the place had never been used. */
static bool put_in_place(tn_thread *self, const table *set, table_places *places, void *holder,
                         uint32_t hash) {
    size_t at = first_place(places, hash);
    while (held_object(self, set, places->each[at].holder)) at = next_place(places, at);
    bool fresh = !places->each[at].holder;
    TN_SET_(places->each[at].hash, hash);
    show_release(set);
    publish(self, &places->each[at].holder, holder);
    return fresh;
}

static size_t count_living(tn_thread *self, const table *set) {
    size_t living = 0;
    for (size_t at = 0; set->places && at < set->places->capacity; at++) {
        living += held_object(self, set, set->places->each[at].holder) != NULL;
        if (at % PLACES_BETWEEN_POLLS == PLACES_BETWEEN_POLLS - 1) tn_poll(self);
    }
    return living;
}

static bool is_full(const table *set) {
    return !set->places || 4 * (set->used + 1) > 3 * set->places->capacity;
}

/* Now and then a stretch is looked at, so that a set shrinks after most of its objects have died.
 */
static bool seems_mostly_dead(tn_thread *self, const table *set) {
    const table_places *places = set->places;
    if (set->additions % SAMPLE || places->capacity <= 4 * SAMPLE) return false;
    size_t used = 0, living = 0, at = first_place(places, (uint32_t)set->additions);
    for (size_t i = 0; i < 2 * SAMPLE; i++, at = next_place(places, at)) {
        used += places->each[at].holder != NULL;
        living += held_object(self, set, places->each[at].holder) != NULL;
    }
    return used >= SAMPLE / 4 && living < used / 8;
}

static void move_living(tn_thread *self, table *set, const tn_handle *rebuilt) {
    size_t used = 0;
    for (size_t at = 0; set->places && at < set->places->capacity; at++) {
        table_place place = set->places->each[at];
        if (held_object(self, set, place.holder))
            used += put_in_place(self, set, rebuilt->object, place.holder, place.hash);
        if (at % PLACES_BETWEEN_POLLS == PLACES_BETWEEN_POLLS - 1) tn_poll(self);
    }
    tn_begin_update(self);
    set->used = used;
    publish(self, &set->places, rebuilt->object);
    tn_end_update(self);
}

/* Leaves it at most half full. The lock is let go while it allocates, since that may run the
 * program's own code. Returns false if there is no memory. */
static bool rebuild_table(tn_thread *self, table *set, tn_handle *spare) {
    size_t living = count_living(self, set), additions = set->additions, capacity = FIRST_CAPACITY;
    while (capacity < 2 * (living + 1)) capacity *= 2;
    sleeping_lock_give(&set->lock);
    table_places *places = spare->object = tn_new_array(self, set->places_type, capacity);
    if (places) places->capacity = capacity;
    sleeping_lock_take(self, &set->lock);
    bool still_fits = 4 * (living + set->additions - additions + 1) <= 3 * capacity;
    if (places && still_fits) move_living(self, set, spare);
    return places;
}

static void *add_held(tn_thread *self, table *set, const tn_handle *object, const tn_handle *holder,
                      tn_handle *spare, uint32_t hash, tn_equal_fn equal) {
    if (!is_full(set) && set->weak && seems_mostly_dead(self, set)) rebuild_table(self, set, spare);
    while (is_full(set)) {
        if (!rebuild_table(self, set, spare)) return NULL;
    }
    void *earlier = table_find(self, set, object->object, hash, equal);
    if (earlier) return earlier;
    set->used++; /* first, since a fork may end this thread anywhere */
    set->used -= !put_in_place(self, set, set->places, holder->object, hash);
    set->additions++;
    return object->object;
}

void *table_add(tn_thread *self, table *set, void *object, uint32_t hash, tn_equal_fn equal) {
    void *found = table_find(self, set, object, hash, equal);
    if (found) return found;
    tn_scope scope = tn_scope_open(self);
    tn_handle *added = tn_handle_new(self, object), *holder = tn_handle_new(self, object),
              *spare = tn_handle_new(self, NULL);
    if (added && holder && spare &&
        (!set->weak || (holder->object = tn_ephemeron_new(self, object, NULL)))) {
        sleeping_lock_take(self, &set->lock);
        found = add_held(self, set, added, holder, spare, hash, equal);
        sleeping_lock_give(&set->lock);
    }
    tn_scope_close(self, scope);
    return found;
}
