/* Roots: static data, registered ranges, uncollectable objects, and whatever the client's hook
 * pushes.
 *
 * That hook must run exactly once in a collection. So under `verify`, what it pushes is written
 * down, and the verifier is given that. */
#include "libgc/layer.h"

#include "heap/words.h"

OS_THREAD_LOCAL tn_visitor *pushing_to;

typedef struct range {
    const char *start, *end;
} range;

typedef struct range_list {
    range *ranges;
    size_t count, capacity;
} range_list;

static range_list statics, registered, excluded;
static GC_has_static_roots_func has_static_roots;

static struct {
    bool reported, recording;
    pile words;
} pushed;

static bool add_range(range_list *list, const void *start, const void *end) {
    if (!make_room(&list->ranges, list->count, &list->capacity, sizeof(range))) return false;
    list->ranges[list->count++] = (range){start, end};
    return true;
}

/* The client cannot be told, and a collection could now lose its objects. */
static bool add_range_or_stop_collecting(range_list *list, const void *start, const void *end) {
    if (add_range(list, start, end)) return true;
    if (!GC_dont_gc++)
        gc_say("GC Warning: no memory for a range of roots, so collection is now disabled\n");
    return false;
}

/* ---- Pushing ---- */

void push_word(const void *word) {
    if (!map_contains(&gc.map, word)) return;
    if (UNLIKELY(pushed.recording) && pushing_to->holder == NULL)
        pile_push_word(&gc_space()->notes.side, &pushed.words, word);
    pushing_to->visit.ambiguous(pushing_to->context, word, pushing_to->holder);
}

static UNSANITIZED void push_words(const void *start, const void *end, bool anywhere_inside) {
    const uintptr_t base = (uintptr_t)gc.map.base, span = gc.map.span;
    const tn_word *first = (const tn_word *)round_up((uintptr_t)start, WORD),
                  *last = (const tn_word *)((uintptr_t)end / WORD * WORD);
    FOR_EACH_WORD (at, i, first, last) {
        const void *word = (const void *)at.words[i];
        if (LIKELY((uintptr_t)word - base >= span)) continue;
        cell_ref cell = anywhere_inside ? cell_around(&gc.map, word) : (cell_ref){0};
        push_word(cell.block ? cell_start(cell) : word);
    }
    if (first < last && !pushing_to->holder) gc.root_bytes += (size_t)(last - first) * WORD;
}

void push_eagerly(const void *start, const void *end) { push_words(start, end, true); }
void push_range(const void *start, const void *end) { push_words(start, end, false); }

void push_part_of(const void *object, const void *start, const void *end) {
    pushing_to->holder = object;
    push_range(start, end);
    pushing_to->holder = NULL;
}

static void push_unless_inside(void *context, const void *word, const void *holder) {
    cell_ref cell = cell_around(&gc.map, word);
    if (!cell.block || cell_start(cell) != holder)
        ((tn_visitor *)context)->visit.ambiguous(((tn_visitor *)context)->context, word, holder);
}

void push_contents(cell_ref cell, bool but_itself) {
    const object_kind *kind = &gc.kinds[kind_of(cell.block)];
    tn_visitor phase = {&gc.map, pushing_to->visit, pushing_to->context, cell_start(cell), 0, 0};
    if (but_itself)
        phase = (tn_visitor){
            &gc.map, ONLY_AMBIGUOUS(push_unless_inside), pushing_to, cell_start(cell), 0, 0};
    scan_by_descriptor(&phase, (GC_word *)(void *)cell_start(cell),
                       kind->descriptor + (kind->adds_size ? cell.block->cell_size : 0));
}

static void expect_trace(void) {
    if (!pushing_to)
        gc_abort(
            "roots were pushed outside the hook for other roots, and outside a mark procedure");
}

EXPORT void GC_push_all(void *start, void *end) {
    expect_trace();
    push_range(start, end);
}

EXPORT void GC_push_all_eager(void *start, void *end) {
    expect_trace();
    if (start && end) push_eagerly(start, end);
}

/* Every collection is a full one, so every page counts as dirty. */
EXPORT void GC_push_conditional(void *start, void *end, int all) {
    (void)all;
    GC_push_all(start, end);
}

/* Those tables are always roots. */
EXPORT void GC_push_finalizer_structures(void) {}

/* ---- The collector's own sources ---- */

/* The exclusions are sorted by their starts. */
static void push_but_excluded(const range_list *list) {
    for (const range *each = list->ranges; each < list->ranges + list->count; each++) {
        const char *at = each->start;
        for (const range *gap = excluded.ranges;
             gap < excluded.ranges + excluded.count && gap->start < each->end; gap++) {
            if (gap->end <= at) continue;
            push_range(at, gap->start);
            at = gap->end;
        }
        push_range(at, each->end);
    }
}

static void push_special_kinds(void) {
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        unsigned kind = kind_of(head);
        bool kept = kind_is_uncollectable(kind);
        for (size_t word = 0; (kept || gc.kinds[kind].marks_from_all) && word < cell_words(head);
             word++) {
            FOR_EACH_BIT (bit, head->live[word]) {
                cell_ref cell = {head, word * 64 + bit};
                kept ? push_word(cell_start(cell)) : push_contents(cell, false);
            }
        }
    }
}

void forget_pushed_roots(void) {
    side_memory *side = &gc_space()->notes.side;
    while (!pile_is_empty(&pushed.words)) pile_pop_word(side, &pushed.words);
    pushed.reported = false;
    gc.root_bytes = 0;
}

/* The marker calls this first. The hook comes before the rest, because it may set marks on objects
 * that are not to be scanned. */
void report_roots(tn_visitor *phase, void *unused) {
    (void)unused;
    pushing_to = phase;
    if (pushed.reported) {
        while (!pile_is_empty(&pushed.words))
            push_word(pile_pop_word(&gc_space()->notes.side, &pushed.words));
    } else {
        pushed.recording = gc.heap->options.verify;
        GC_push_other_roots_proc hook = GC_push_other_roots;
        tn_visit_as(phase, "Stacks and the program's hook");
        if (hook) hook();
        tn_visit_as(phase, "Static data");
        push_but_excluded(&statics);
        tn_visit_as(phase, "Registered roots");
        push_but_excluded(&registered);
        push_thread_results();
        push_toggle_refs();
        tn_visit_as(phase, "Finalizers");
        push_finalizer_roots();
        pushed.recording = false;
        pushed.reported = true;
    }
    tn_visit_as(phase, "Uncollectable objects");
    push_special_kinds();
    pushing_to = NULL;
}

void shun_stray_words(void) {
    pool_stop_shunning(&gc_space()->pool);
    for (unsigned i = 0; i <= gc.heap->crew.size; i++)
        sift_shun_strays(&gc.heap->marker.sifters[i]);
}

/* ---- Static data and registered ranges ---- */

static bool note_static_range(void *unused, const char *module, char *start, size_t bytes) {
    (void)unused;
    bool is_ours = (char *)&gc >= start && (char *)&gc < start + bytes;
    return is_ours || (has_static_roots && !has_static_roots(module, start, bytes)) ||
           add_range(&statics, start, start + bytes);
}

bool find_static_roots(void) {
    statics.count = 0;
    return GC_no_dls || os_for_each_static_range(false, note_static_range, NULL);
}

EXPORT void GC_register_has_static_roots_callback(GC_has_static_roots_func filter) {
    has_static_roots = filter;
}

/* A range that starts where another does replaces or extends it. */
EXPORT void GC_add_roots(void *start, void *end) {
    gc_lock();
    range *same = registered.ranges;
    while (same < registered.ranges + registered.count && same->start != start) same++;
    if (same == registered.ranges + registered.count) {
        add_range_or_stop_collecting(&registered, start, end);
    } else if (same->end < (char *)end) {
        same->end = end;
    }
    gc_unlock();
}

EXPORT void GC_remove_roots(void *start, void *end) {
    gc_lock();
    for (size_t i = registered.count; i-- > 0;) {
        if (registered.ranges[i].start >= (char *)start && registered.ranges[i].end <= (char *)end)
            registered.ranges[i] = registered.ranges[--registered.count];
    }
    gc_unlock();
}

EXPORT void GC_clear_roots(void) { GC_remove_roots(NULL, (void *)UINTPTR_MAX); }

EXPORT void GC_exclude_static_roots(void *start, void *end) {
    gc_lock();
    if (add_range_or_stop_collecting(&excluded, NULL, NULL)) {
        range *place = &excluded.ranges[excluded.count - 1];
        for (; place > excluded.ranges && place[-1].start > (char *)start; place--)
            place[0] = place[-1];
        *place = (range){start, end};
    }
    gc_unlock();
}

EXPORT void GC_clear_exclusion_table(void) { excluded.count = 0; }

/* Whether it is in static data, as the last collection found that. */
EXPORT int GC_is_tmp_root(void *address) {
    for (size_t i = 0; i < statics.count; i++) {
        if ((char *)address >= statics.ranges[i].start && (char *)address < statics.ranges[i].end)
            return 1;
    }
    return 0;
}

void print_roots(void) {
    for (const range_list *list = &statics; list; list = list == &statics ? &registered : NULL) {
        for (size_t i = 0; i < list->count; i++)
            GC_printf("%s from %p to %p\n", list == &statics ? "static data" : "roots",
                      (const void *)list->ranges[i].start, (const void *)list->ranges[i].end);
    }
}

/* No collection may find a library half loaded. */
EXPORT void *GC_dlopen(const char *path, int mode) {
    GC_disable();
    void *library = os_load_library(path, mode);
    GC_enable();
    return library;
}
