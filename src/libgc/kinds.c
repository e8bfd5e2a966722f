/* Kinds, mark descriptors and procedures, and which words count as pointers. Each kind is a type:
 * an array of ambiguous words, of plain ones, or one with a trace callback that follows its
 * descriptor. */
#include "libgc/layer.h"

#include <stdio.h>

static GC_mark_proc mark_procs[GC_MAX_MARK_PROCS];
static unsigned mark_proc_count = GC_RESERVED_MARK_PROCS;
static bool has_client_procs;

/* The offsets into an object at which a word in the heap or in static data keeps it. */
static bool displacements[BLOCK_SIZE] = {true};

static void *first_free_lists[FIRST_CLIENT_KIND][FREE_LISTS];
EXPORT void **const GC_aobjfreelist_ptr = first_free_lists[KIND_ATOMIC];
EXPORT void **const GC_objfreelist_ptr = first_free_lists[KIND_NORMAL];
EXPORT void **const GC_uobjfreelist_ptr = first_free_lists[KIND_UNCOLLECTABLE];
EXPORT void **const GC_auobjfreelist_ptr = first_free_lists[KIND_ATOMIC_UNCOLLECTABLE];

/* ---- Descriptors ---- */

static void scan_word(tn_visitor *phase, GC_word word) {
    if (map_contains(&gc.map, (const void *)word))
        phase->visit.ambiguous(phase->context, (const void *)word, phase->holder);
}

/* An object on a client's free list may have no vtable yet. */
static GC_word descriptor_in(const GC_word *object, GC_word place) {
    if ((intptr_t)place >= 0)
        return *(const GC_word *)(const void *)((const char *)object + place - GC_DS_PER_OBJECT);
    return *object
               ? *(const GC_word *)(*object - (place + GC_INDIR_PER_OBJ_BIAS - GC_DS_PER_OBJECT))
               : 0;
}

/* To a mark procedure, the visitor is the top of the mark stack, and the stack is never near its
 * limit. */
static void run_mark_proc(tn_visitor *phase, GC_word *object, GC_word descriptor) {
    GC_mark_proc procedure = mark_procs[(descriptor >> 2) % GC_MAX_MARK_PROCS];
    if (!procedure) gc_abort("a mark descriptor names a procedure that was never registered");
    tn_visitor *outer = pushing_to;
    pushing_to = phase;
    procedure(object, (struct GC_ms_entry *)phase, (struct GC_ms_entry *)((uintptr_t)phase + MIB),
              descriptor >> 8);
    pushing_to = outer;
}

void scan_by_descriptor(tn_visitor *phase, GC_word *object, GC_word descriptor) {
    while ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT)
        descriptor = descriptor_in(object, descriptor);
    if ((descriptor & GC_DS_TAGS) == GC_DS_PROC) {
        run_mark_proc(phase, object, descriptor);
    } else if (descriptor & GC_DS_BITMAP) {
        FOR_EACH_BIT (bit, descriptor & ~(GC_word)GC_DS_TAGS) scan_word(phase, object[63 - bit]);
    } else {
        size_t words = min_size(descriptor, block_at(&gc.map, object)->head->cell_size) / WORD;
        for (size_t i = 0; i < words; i++) scan_word(phase, object[i]);
    }
}

static void trace_kind(tn_visitor *phase, void *object) {
    const block *head = block_at(&gc.map, object);
    const object_kind *kind = &gc.kinds[kind_of(head)];
    scan_by_descriptor(phase, object, kind->descriptor + (kind->adds_size ? head->cell_size : 0));
}

EXPORT struct GC_ms_entry *GC_mark_and_push(void *object, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, void **source) {
    (void)limit, (void)source;
    scan_word((tn_visitor *)top, (GC_word)object);
    return top;
}

/* ---- Making kinds and procedures. The functions without "_inner" take the lock. ---- */

unsigned add_kind(void **free_lists, GC_word descriptor, bool adds_size, bool clears) {
    unsigned number = gc.kind_count;
    if (number == MOST_KINDS) gc_abort("too many kinds: the most is 32");
    char name[16];
    (void)snprintf(name, sizeof name, "kind %u", number);
    tn_type word =
        !descriptor && adds_size ? tn_ambiguous_type(gc.heap) : TN_DEFINE(gc.heap, GC_word);
    tn_layout layout = {.name = name,
                        .alignment = GRANULE,
                        .element = word,
                        .trace = descriptor ? trace_kind : NULL,
                        .concurrent_trace = true};
    type *made = word ? type_from_layout(&gc_space()->types, &layout) : NULL;
    if (made) made->tag = number;
    const type *of = made ? type_intern(&gc_space()->types, made) : NULL;
    if (!of) gc_abort("cannot start a new kind: no memory");
    gc.kinds[number] = (object_kind){.type = of,
                                     .descriptor = descriptor,
                                     .adds_size = adds_size,
                                     .clears = clears,
                                     .free_lists = free_lists};
    STORE(gc.kind_count, number + 1);
    return number;
}

void kinds_init(void) {
    for (unsigned kind = 0; kind < FIRST_CLIENT_KIND; kind++) {
        bool scanned = kind == KIND_NORMAL || kind == KIND_UNCOLLECTABLE;
        add_kind(first_free_lists[kind], 0, scanned, scanned);
    }
    follow_interior_pointers();
}

void set_mark_proc(unsigned index, GC_mark_proc procedure) {
    if (index >= GC_MAX_MARK_PROCS) gc_abort("too many mark procedures: the most is 64");
    mark_procs[index] = procedure;
    has_client_procs |= index < GC_RESERVED_MARK_PROCS && procedure;
}

unsigned add_mark_proc(GC_mark_proc procedure) {
    set_mark_proc(mark_proc_count, procedure);
    return mark_proc_count++;
}

bool client_has_mark_procs(void) { return has_client_procs; }

EXPORT unsigned GC_new_proc_inner(GC_mark_proc procedure) {
    has_client_procs = true;
    return add_mark_proc(procedure);
}

EXPORT unsigned GC_new_proc(GC_mark_proc procedure) {
    gc_lock();
    unsigned index = GC_new_proc_inner(procedure);
    gc_unlock();
    return index;
}

EXPORT unsigned GC_new_kind_inner(void **free_lists, GC_word descriptor, int adds_size,
                                  int clears) {
    ensure_started();
    return add_kind(free_lists, descriptor, adds_size, clears);
}

EXPORT unsigned GC_new_kind(void **free_lists, GC_word descriptor, int adds_size, int clears) {
    gc_lock();
    unsigned kind = add_kind(free_lists, descriptor, adds_size, clears);
    gc_unlock();
    return kind;
}

EXPORT void **GC_new_free_list_inner(void) {
    void **lists = calloc(FREE_LISTS, sizeof *lists);
    if (!lists) gc_abort("no memory for a new free list");
    return lists;
}

EXPORT void **GC_new_free_list(void) { return GC_new_free_list_inner(); }

static object_kind *known_kind(int kind) {
    ensure_started();
    if ((unsigned)kind >= LOAD(gc.kind_count)) gc_abort("there is no such kind");
    return &gc.kinds[kind];
}

EXPORT void GC_register_describe_type_fn(int kind, GC_describe_type_fn describe) {
    known_kind(kind)->describe = describe;
}

EXPORT void GC_register_disclaim_proc(int kind, GC_disclaim_proc disclaim, int marks_from_all) {
    object_kind *known = known_kind(kind);
    if (GC_find_leak) return;
    known->marks_from_all = marks_from_all;
    STORE(known->disclaim, disclaim);
}

/* ---- Displacements ---- */

void follow_interior_pointers(void) {
    gc.extra_byte = GC_all_interior_pointers != 0;
    gc_space()->displacements = GC_all_interior_pointers ? NULL : displacements;
}

void allow_displacement(size_t offset) {
    if (offset >= MOST_DISPLACEMENT) gc_abort("a displacement must be under 4096");
    displacements[offset] = true;
}

bool displacement_is_valid(size_t offset) {
    return GC_all_interior_pointers || (offset < MOST_DISPLACEMENT && displacements[offset]);
}

EXPORT void GC_register_displacement(size_t offset) { allow_displacement(offset); }
