/* The area, its account, its symbols and its loaders. */
#include "runtime/area.h"

/* ---- The account ---- */

static void let_go_of_account(area_account *account) {
    if (account && !ADD_TO(account->holders, SIZE_MAX)) free(account);
}

static void destroy_area(tn_heap *heap, void *area) {
    (void)heap;
    let_go_of_account(((tn_area *)area)->account);
}

static void destroy_charge(tn_heap *heap, void *object) {
    (void)heap;
    struct tn_class_charge *charge = object;
    if (charge->bytes) {
        area_refund(charge, charge->bytes);
        ADD_TO(charge->account->stats.classes_unloaded, 1);
    }
    let_go_of_account(charge->account);
}

struct tn_class_charge *area_new_charge(tn_thread *self, const tn_area *area) {
    struct tn_class_charge *charge = tn_new(self, area->charge);
    if (!charge) return NULL;
    ADD_TO(area->account->holders, 1);
    charge->account = area->account;
    return charge;
}

static bool try_to_charge(struct tn_class_charge *charge, size_t bytes) {
    tn_area_stats *stats = &charge->account->stats;
    size_t used = ACQUIRED(stats->used_bytes);
    do {
        if (bytes > stats->limit - used) return false;
    } while (!__atomic_compare_exchange_n(&stats->used_bytes, &used, used + bytes, true,
                                          __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    ADD_TO(charge->bytes, bytes);
    return true;
}

/* Other threads may take what a collection frees, so it goes on while they do. A collection is
 * fruitless only if no class was unloaded from before one try until after the next. */
bool area_charge(tn_thread *self, struct tn_class_charge *charge, size_t bytes) {
    tn_area_stats *stats = &charge->account->stats;
    for (unsigned fruitless = 0; fruitless < 2 && bytes <= stats->limit;) {
        uint64_t unloaded = ACQUIRED(stats->classes_unloaded);
        if (try_to_charge(charge, bytes)) return true;
        tn_reclaim(self, fruitless == 1);
        if (try_to_charge(charge, bytes)) return true;
        fruitless += ACQUIRED(stats->classes_unloaded) == unloaded;
    }
    ADD_TO(stats->refusals, 1);
    return false;
}

void area_refund(struct tn_class_charge *charge, size_t bytes) {
    ADD_TO(charge->account->stats.used_bytes, -bytes);
    ADD_TO(charge->bytes, -bytes);
}

tn_area_stats tn_area_stats_of(const tn_area *area) {
    const tn_area_stats *now = &area->account->stats;
    return (tn_area_stats){ACQUIRED(now->used_bytes), now->limit, ACQUIRED(now->classes_made),
                           ACQUIRED(now->classes_unloaded), ACQUIRED(now->refusals)};
}

/* ---- The area ---- */

typedef struct class_record {
    tn_class known;
    char runtimes[];
} class_record;

static tn_type with_destructor(tn_heap *heap, tn_type type, tn_destructor_fn destroy) {
    return immovable(heap, type ? tn_with_destructor(heap, type, destroy) : NULL);
}

static bool define_area_types(tn_heap *heap, tn_area *area) {
    tn_type byte = TN_DEFINE(heap, char);
    if (!byte) return false;
    area->symbols = (table){.places_type = table_places_type(heap), .weak = true};
    area->symbol = immovable(heap, TN_DEFINE_TAIL(heap, tn_symbol, text, byte));
    area->loader = immovable(heap, TN_DEFINE(heap, tn_loader, classes.places, area, object));
    area->references = immovable(heap, tn_define_array(heap, tn_reference_type(heap)));
    area->memory = immovable(heap, TN_DEFINE_TAIL(heap, struct tn_class_memory, bytes, byte,
                                                  TN_REF(struct tn_class_memory, next)));
    area->constant = immovable(heap, TN_DEFINE(heap, added_constant, next, value));
    area->charge = with_destructor(heap, TN_DEFINE(heap, struct tn_class_charge), destroy_charge);
    tn_type known =
        TN_DEFINE(heap, tn_class, name, super, loader, object, statics, constants, memory, charge);
    area->class_record =
        known ? immovable(heap, TN_DEFINE_TAIL(heap, class_record, runtimes, byte,
                                               TN_NESTED(class_record, known, known)))
              : NULL;
    return area->symbols.places_type && area->symbol && area->loader && area->references &&
           area->memory && area->constant && area->charge && area->class_record;
}

tn_area *tn_area_new(tn_thread *self, size_t limit) {
    tn_heap *heap = tn_heap_of(self);
    tn_type type = with_destructor(heap, TN_DEFINE(heap, tn_area, symbols.places), destroy_area);
    tn_area *area = type ? tn_new(self, type) : NULL;
    if (!area || !define_area_types(heap, area) || !(area->account = malloc(sizeof *area->account)))
        return NULL;
    *area->account = (area_account){.stats.limit = limit ? limit : SIZE_MAX, .holders = 1};
    return area;
}

/* ---- Symbols ---- */

typedef struct symbol_key {
    const char *text;
    size_t length;
} symbol_key;

static bool is_spelled(const void *symbol, const void *key) {
    const tn_symbol *known = symbol;
    const symbol_key *wanted = key;
    return known->length == wanted->length &&
           memcmp(known->text, wanted->text, wanted->length) == 0;
}

static bool same_symbol(const void *symbol, const void *other) {
    const tn_symbol *made = other;
    return is_spelled(symbol, &(symbol_key){made->text, made->length});
}

const tn_symbol *tn_symbol_new(tn_thread *self, tn_area *area, const char *text, size_t length) {
    if (length >= UINT32_MAX) return NULL;
    if (!length) text = ""; /* it may be NULL, or past the end of an object */
    uint32_t hash = tn_hash_bytes(text, length);
    tn_symbol *symbol =
        table_find(self, &area->symbols, &(symbol_key){text, length}, hash, is_spelled);
    if (symbol) return symbol;
    /* The text may lie in an object, which the allocation must not move. */
    bool in_heap = tn_type_of(self, text);
    if (in_heap) tn_pin(self, text);
    symbol = tn_new_array(self, area->symbol, length + 1);
    if (symbol) {
        *symbol = (tn_symbol){hash, (uint32_t)length};
        memcpy(symbol->text, text, length);
    }
    if (in_heap) tn_unpin(self, text);
    return symbol ? table_add(self, &area->symbols, symbol, hash, same_symbol) : NULL;
}

/* ---- Loaders ---- */

tn_loader *tn_loader_new(tn_thread *self, tn_area *area, void *object, bool permanent) {
    tn_scope scope = tn_scope_open(self);
    tn_handle *held = tn_handle_new(self, object);
    tn_loader *loader = held ? tn_new(self, area->loader) : NULL;
    if (loader) {
        *loader =
            (tn_loader){{.places_type = area->symbols.places_type}, area, held->object, permanent};
        if (permanent) tn_pin(self, loader);
    }
    tn_scope_close(self, scope);
    return loader;
}

void *tn_loader_object(const tn_loader *loader) { return loader->object; }

static bool has_name(const void *known, const void *name) {
    return is_spelled(((const tn_class *)known)->name, name);
}

static bool same_name(const void *known, const void *added) {
    return same_symbol(((const tn_class *)known)->name, ((const tn_class *)added)->name);
}

/* Only once a permanent loader knows a class can its instances stop keeping it. Other threads may
 * be making them already, and either type will do. */
tn_class *tn_loader_add(tn_thread *self, tn_loader *loader, tn_class *added) {
    tn_class *known = table_add(self, &loader->classes, added, added->name->hash, same_name);
    if (known == added && loader->permanent) RELEASE(added->instances, added->permanent_instances);
    return known;
}

tn_class *tn_loader_find(tn_thread *self, const tn_loader *loader, const char *name) {
    symbol_key wanted = {name, strlen(name)};
    return table_find(self, &loader->classes, &wanted, tn_hash_bytes(name, wanted.length),
                      has_name);
}
