#include "inspect/census.h"

/* ---- Walking ---- */

static void walk_to(walker *self, const void *address, const void *slot, bool weak) {
    cell_ref cell = space_find_object(self->space, address);
    if (cell.block && cell.block->type &&
        offset_keeps(self->space, (size_t)((const char *)address - cell_start(cell))))
        self->take(self, cell, slot, weak);
}

static void *walk_reference(void *context, void *object, const void *holder) {
    if (object) walk_to(context, object, holder, false);
    return object;
}

static void walk_ambiguous(void *context, const void *word, const void *holder) {
    walk_to(context, word, holder, false);
}

static void walk_weak(void *context, const weak_slot *weak) {
    walk_to(context, (const void *)load_slot(weak->slot), weak->holder,
            weak->strength != STRENGTH_SOFT);
    if (weak->value) walk_to(context, (const void *)load_slot(weak->value), weak->holder, false);
}

#define WALK ((visitor){walk_reference, walk_ambiguous, walk_weak})

void walk_references(walker *self, cell_ref holder) {
    const block *head = holder.block;
    self->label = NULL;
    if (LIKELY(head->plain_refs)) {
        scan_plain(head->plain_refs, cell_start(holder), WALK, self);
    } else if (!type_is_leaf(head->type)) {
        scan_object(&self->space->pool.map, head, cell_start(holder), WALK, self);
    }
}

void walker_label(tn_visitor *phase, const char *name) {
    if (phase->visit.reference == walk_reference) ((walker *)phase->context)->label = name;
}

/* ---- Counting ---- */

static void count_in(walker *base, cell_ref cell, const void *slot, bool weak) {
    (void)slot;
    census *self = (census *)base;
    if (weak || census_has(self, cell)) return;
    bit_set(GROWING(uint64_t, self->reached), space_cell_number(base->space, cell));
    cell_ref *top = type_is_leaf(cell.block->type) ? NULL : growing_add(&self->stack, sizeof cell);
    if (top) *top = cell;
}

/* A callback's roots are a kind of their own. */
static void count_root(walker *base, cell_ref cell, const void *slot, bool weak) {
    census *self = (census *)base;
    const char *name = base->label ? base->label : self->root_name;
    counted_root *added = weak ? NULL : growing_add(&self->roots, sizeof *added);
    if (added) *added = (counted_root){self->root_kind ? self->root_kind : name, name, cell};
    count_in(base, cell, slot, weak);
}

static void count_source(void *context, const root_source *source) {
    census *self = context;
    self->root_kind = source->kind == ROOT_CALLBACK    ? NULL
                      : !source->of_thread             ? "Registered roots"
                      : source->kind == ROOT_AMBIGUOUS ? "Stacks"
                                                       : "Handles";
    self->root_name = source->name;
    self->walker.label = NULL;
    root_scan_whole(&self->walker.space->pool.map, source, WALK, self);
}

static void count_the_rest(census *self) {
    self->walker.take = count_in;
    while (self->stack.used) {
        self->stack.used -= sizeof(cell_ref);
        walk_references(&self->walker, *(cell_ref *)(void *)(self->stack.start + self->stack.used));
    }
    self->walker.take = count_root;
    self->walker.label = NULL;
}

/* An object with a finalizer is shown as kept by that only if nothing else keeps it. */
static void count_noted(census *self, note_kind kind, const char *group, const char *name) {
    const space *objects = self->walker.space;
    self->root_kind = group;
    self->root_name = name;
    self->walker.label = NULL;
    for (const sheet *each = objects->notes.sheets[kind]; each; each = each->next) {
        FOR_EACH_NOTED (cell, each) {
            if (kind == NOTE_PINS || !census_has(self, cell))
                walk_to(&self->walker, cell_start(cell), NULL, false);
        }
    }
    count_the_rest(self);
}

bool census_take(census *self, const world *threads) {
    size_t words = WORDS_FOR_BITS(space_cell_numbers(threads->space));
    self->walker = (walker){threads->space, count_root, NULL};
    if (!growing_add(&self->reached, words * sizeof(uint64_t)) ||
        !growing_add(&self->before, words * sizeof(uint32_t)))
        return false;
    roots_for_each(threads, count_source, self);
    count_noted(self, NOTE_PINS, "Pins", "pinned");
    count_noted(self, NOTE_FINALIZER, "Finalizers", "to be finalized");
    for (size_t word = 0; word < words; word++) {
        GROWING(uint32_t, self->before)[word] = (uint32_t)self->count;
        self->count += count_ones(GROWING(uint64_t, self->reached)[word]);
    }
    bool whole = !self->stack.failed && !self->roots.failed && self->count <= UINT32_MAX;
    growing_free(&self->stack);
    return whole;
}

void census_free(census *self) {
    growing_free(&self->reached);
    growing_free(&self->before);
    growing_free(&self->roots);
}

void census_for_each(const census *self, void (*visit)(void *context, cell_ref cell),
                     void *context) {
    FOR_EACH_HEAD (head, &self->walker.space->pool) {
        for (cell_ref cell = {head, 0}; cell.index < head->cell_count; cell.index++) {
            if (census_has(self, cell)) visit(context, cell);
        }
    }
}
