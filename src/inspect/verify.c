#include "inspect/verify.h"

#include "heap/remembered.h"
#include "threads/roots.h"

#include <stdio.h>

#define BARRIER_MISSED "was stored without tn_store, or by tn_init after a safepoint, and is "

typedef struct verifier {
    const space *space;
    const block_map *map;
    const tn_root *roots;
    const char *when;
    bool expects_marks;
    bool clearing;     /* weak slots may hold doomed objects */
    bool sparing;      /* the trace has gone on from finalizable objects */
    uint64_t *visited; /* a bit for each cell that could exist in the blocks in use */
    char **stack;
    size_t depth;

    /* Where the reference being checked is: in a root or an object, and in which field. */
    const root_source *root;
    const char *object;
    const type *type;
    const field *field;
    size_t index;
} verifier;

static void describe_place(const verifier *self, char *words, size_t size) {
    char member[200] = "";
    const field *in = self->field;
    if (in) {
        char index[24] = "";
        if (in->count != 1) (void)snprintf(index, sizeof index, "%zu", self->index);
        size_t split = in->count != 1 ? in->index_at : 0;
        (void)snprintf(member, sizeof member, "%s%.*s%s%s",
                       *in->name && *in->name != '[' ? "." : "", (int)split, in->name, index,
                       in->name + split);
    }
    if (self->root) {
        (void)snprintf(words, size, "the root \"%s%s\"", self->root->name, member);
    } else {
        (void)snprintf(words, size, "%s%s%s (object %p)", in ? "" : "the trace callback of ",
                       self->type->name, member, (const void *)self->object);
    }
}

static _Noreturn void fail_at(const verifier *self, const char *fault, const void *target,
                              const char *detail, const char *name) {
    char place[400];
    describe_place(self, place, sizeof place);
    FATAL("verify: %s %s: %s holds %p, which %s%s", fault, self->when, place, target, detail, name);
}

static void reach(verifier *self, cell_ref cell) {
    size_t index = space_cell_number(self->space, cell);
    if (!cell.block->type || type_is_leaf(cell.block->type) || bit_test(self->visited, index))
        return;
    bit_set(self->visited, index);
    self->stack[self->depth] = cell_start(cell);
    __builtin_prefetch(self->stack[self->depth++]);
}

static bool is_old(const verifier *self, cell_ref cell) {
    return state_at(self->map, cell.block->start) & STATE_OLD;
}

static bool is_spared(const verifier *self, cell_ref cell) {
    return note_exists(&self->space->notes, cell, NOTE_SPARED);
}

/* Whether marking has failed to reach it as strongly as this trace has. */
static bool is_white(const verifier *self, cell_ref cell) {
    return self->expects_marks && is_old(self, cell) &&
           (!bit_test(cell.block->mark, cell.index) || (!self->sparing && is_spared(self, cell)));
}

static void check_outside(const verifier *self, const char *target) {
    if ((uintptr_t)target == UINTPTR_MAX / UINT8_MAX * POISON)
        fail_at(self, "dangling reference", target, "was read from a freed or moved object", "");
    for (const tn_root *each = self->roots; target && each; each = each->next) {
        const root_source *range = &each->source;
        if (range->kind == ROOT_FORBIDDEN &&
            (uintptr_t)target - (uintptr_t)range->start < range->count)
            fail_at(self, "escaped reference", target, "is ", range->name);
    }
}

static void check_reference(verifier *self, const char *target, const void *slot, bool interior) {
    if (!map_contains(self->map, target)) {
        check_outside(self, target);
        return;
    }
    cell_ref cell = space_find_object(self->space, target);
    if (!cell.block) fail_at(self, "dangling reference", target, "is free memory", "");
    const char *name = cell.block->type ? cell.block->type->name : "new object";
    if (!interior && target != cell_start(cell)) {
        fail_at(self, "dangling or interior reference", target, "is not the start of its ", name);
    }
    if (!self->root && (state_at(self->map, target) & STATE_YOUNG) &&
        (state_at(self->map, self->object) & STATE_OLD) &&
        !is_remembered(self->space, self->object, slot)) {
        fail_at(self, "missed barrier", target, BARRIER_MISSED "a young ", name);
    }
    if (is_white(self, cell)) {
        fail_at(self, "missed barrier", target, BARRIER_MISSED "an unmarked ", name);
    }
    reach(self, cell);
}

static void check_ambiguous(void *context, const void *word, const void *holder) {
    (void)holder;
    verifier *self = context;
    cell_ref cell = space_find_object(self->space, word);
    if (cell.block && self->space->bare) {
        /* Nothing has run since the marker saw this word. A spared object was marked by hand. */
        if (!offset_keeps(self->space, (size_t)((const char *)word - cell_start(cell))) ||
            is_spared(self, cell))
            return;
        if (is_white(self, cell))
            fail_at(self, "lost object", word, "was left unmarked and is a ",
                    cell.block->type->name);
    }
    /* A stray word may have come to point at an object since it was scanned. */
    if (cell.block && !is_white(self, cell)) reach(self, cell);
}

static void *check_reported(void *context, void *object, const void *holder) {
    check_reference(context, object, holder, false);
    return object;
}

/* A weak slot is checked as a strong one, if marking has left it nothing to be cleared for. */
static void check_weak(void *context, const weak_slot *weak) {
    verifier *self = context;
    const char *target = (const char *)load_slot(weak->slot);
    cell_ref cell = cell_around(self->map, target);
    if (cell.block && is_old(self, cell)) {
        bool doomed = self->clearing && !block_is_swept(self->space, cell.block) &&
                      !bit_test(cell.block->mark, cell.index);
        if (doomed || is_white(self, cell)) return;
    }
    check_reference(self, target, weak->holder, false);
    if (weak->value)
        check_reference(self, (const char *)load_slot(weak->value), weak->holder, false);
}

#define CHECK ((visitor){check_reported, check_ambiguous, check_weak})

static void check_value(verifier *self, const type *of, char *value, size_t size) {
    self->type = of;
    for (const field *each = of->fields; each != fields_end(of); each++) {
        self->field = each;
        for (size_t i = 0; i < each->count && each->offset + i * each->stride < size; i++) {
            char *slot = value + each->offset + i * each->stride;
            if (each->kind == TN_FIELD_AMBIGUOUS) vouch_for_slot(self->map, slot);
            const char *target = (const char *)field_address(each, slot, load_slot(slot));
            self->index = i;
            if (each->kind == TN_FIELD_AMBIGUOUS) {
                check_ambiguous(self, map_unbox(self->map, (uintptr_t)target), slot);
            } else if (target && each->kind == TN_FIELD_WEAK) {
                check_weak(self,
                           &(weak_slot){slot,
                                        each->strength == STRENGTH_EPHEMERON ? slot + WORD : NULL,
                                        slot, each->strength});
            } else if (target) {
                check_reference(self, target, slot, each->kind == TN_FIELD_INTERIOR);
            }
        }
    }
    self->field = NULL;
    if (of->trace) of->trace(&(tn_visitor){self->map, CHECK, self, value, 0, 0}, value);
}

static void check_root(void *context, const root_source *source) {
    verifier *self = context;
    self->root = source;
    if (source->kind == ROOT_CALLBACK) {
        source->trace(&(tn_visitor){self->map, CHECK, self, NULL, 0, 0}, source->start);
    } else if (source->kind == ROOT_AMBIGUOUS) {
        scan_ambiguous_range(self->map, source->start, source->start + source->count * WORD, NULL,
                             ONLY_AMBIGUOUS(check_ambiguous), self);
    } else if (source->kind != ROOT_FORBIDDEN) {
        const type *element = source->element;
        for (size_t i = 0; i < source->count; i++) {
            if (element) {
                check_value(self, element, source->start + i * element->info.size,
                            element->info.size);
            } else {
                check_reported(self, (void *)load_slot(source->start + i * WORD), NULL);
            }
        }
    }
    self->root = NULL;
}

static void expect_total(const verifier *self, const char *what, size_t kept, size_t counted) {
    if (kept == counted) return;
    FATAL("verify: corrupt heap %s: %s come to %zu, not %zu", self->when, what, counted, kept);
}

static void check_blocks(const verifier *self) {
    const space *objects = self->space;
    size_t young = 0, old = 0, used = 0, young_blocks = 0, listed = 0;
    FOR_EACH_HEAD (head, &objects->pool) {
        unsigned state =
            state_at(self->map, head->start) & ~(unsigned)(STATE_LEAF | STATE_CANDIDATE);
        if (state != STATE_OLD)
            expect_total(self, "the bits of a block's state", STATE_YOUNG, state);
        if (block_is_swept(objects, head) && (!objects->shading || state == STATE_YOUNG)) {
            expect_total(self, "marks left over", 0, bits_count(head->mark, 0, head->cell_count));
        }
        size_t cells = bits_count(block_objects(objects, head), 0, head->cell_count);
        *(state == STATE_OLD ? &old : &young) += cells * head->cell_size;
        young_blocks += state == STATE_YOUNG;
        for (size_t i = 0; i < block_span(head); i++)
            used += head[i].head ? head[i].resident - head[i].hollow + sizeof(block) : 0;
    }
    for (const block *each = objects->young; each; each = each->next) listed++;
    expect_total(self, "young blocks", listed, young_blocks);
    expect_total(self, "young bytes", objects->young_bytes, young);
    expect_total(self, "old bytes", objects->old_bytes, old);
    expect_total(self, "used bytes", objects->pool.used, used);
}

static void check_reached(verifier *self) {
    while (self->depth) {
        char *object = self->stack[--self->depth];
        const block *head = block_at(self->map, object);
        self->object = object;
        check_value(self, head->type, object, head->extent);
    }
}

/* An object with a note of this kind must be kept. */
static void check_noted(verifier *self, note_kind kind, const char *name) {
    self->root = &(root_source){.name = name};
    self->field = NULL;
    for (const sheet *each = self->space->notes.sheets[kind]; each; each = each->next) {
        FOR_EACH_NOTED (cell, each) {
            check_reference(self, cell_start(cell), NULL, false);
            if (kind != NOTE_FINALIZER) continue;
            const finalizer *record =
                record_at(&self->space->notes.side, note_get(&self->space->notes, cell, kind));
            expect_total(self, "the bits of a finalizer's address", (size_t)cell_start(cell),
                         (size_t)record->object);
        }
    }
    self->root = NULL;
    check_reached(self);
}

static void verify_with(const world *threads, const char *when, bool expects_marks) {
    const space *objects = threads->space;
    size_t cells = space_cell_numbers(objects);
    size_t bytes = (WORDS_FOR_BITS(cells) + cells + 1) * WORD;
    verifier self = {.space = objects,
                     .map = &objects->pool.map,
                     .roots = threads->roots,
                     .when = when,
                     .expects_marks = expects_marks,
                     .clearing = world_is_clearing(threads)};
    self.visited = os_reserve(bytes, OS_PAGE);
    if (!self.visited) {
        report("verify: no memory for the check %s, so it was left out", when);
        return;
    }
    self.stack = (char **)(self.visited + WORDS_FOR_BITS(cells));

    if (!objects->bare) check_blocks(&self);
    roots_for_each(threads, check_root, &self);
    check_noted(&self, NOTE_PINS, "pins");
    self.sparing = true;
    if (!objects->bare) check_noted(&self, NOTE_FINALIZER, "finalizers");
    os_release(self.visited, bytes);
}

void verify_heap(const world *threads, const char *when) { verify_with(threads, when, false); }
void verify_marks(const world *threads) { verify_with(threads, "during marking", true); }

void verify_totals(const world *threads, const char *when) {
    check_blocks(
        &(verifier){.space = threads->space, .map = &threads->space->pool.map, .when = when});
}
