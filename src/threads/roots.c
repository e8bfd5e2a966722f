#include "threads/roots.h"

#include "threads/handles.h"

tn_root *root_add(world *threads, mutator *owner, root_source source) {
    tn_root *root = ledger_allocate(&threads->space->pool.ledger, sizeof *root);
    if (!root) return NULL;
    *root = (tn_root){.source = source, .next = threads->roots, .link = &threads->roots};
    if (root->next) root->next->link = &root->next;
    threads->roots = root;
    if (owner) {
        root->next_own = owner->own_roots;
        root->own_link = &owner->own_roots;
        if (root->next_own) root->next_own->own_link = &root->next_own;
        owner->own_roots = root;
    }
    return root;
}

void root_remove(world *threads, tn_root *root) {
    *root->link = root->next;
    if (root->next) root->next->link = root->link;
    if (root->own_link) {
        *root->own_link = root->next_own;
        if (root->next_own) root->next_own->own_link = root->own_link;
    }
    ledger_free(&threads->space->pool.ledger, root, sizeof *root);
}

typedef void (*source_taker)(void *context, const root_source *source);

static void take_words(source_taker take, void *context, const char *name, root_kind kind,
                       void *start, size_t count) {
    if (count)
        take(context,
             &(root_source){
                 .name = name, .kind = kind, .of_thread = true, .start = start, .count = count});
}

typedef struct stack_taker {
    source_taker take;
    void *context;
} stack_taker;

static void take_stack_range(void *argument, const void *start, const void *end) {
    const stack_taker *to = argument;
    take_words(to->take, to->context, "a thread's stack", ROOT_AMBIGUOUS, (void *)(uintptr_t)start,
               (size_t)((const char *)end - (const char *)start) / WORD);
}

static void stack_sources(source_taker take, void *context, const char *from, const char *high,
                          const saved_words *saved) {
    stack_for_each_range(from, high, saved, take_stack_range, &(stack_taker){take, context});
}

static void handle_sources(source_taker take, void *context, handle_stack handles) {
    size_t count;
    for (handle_chunk *chunk = NULL; (chunk = handles_next(handles, chunk, &count));)
        take_words(take, context, "scoped handles", ROOT_REFERENCES, chunk->handles, count);
}

static void thread_sources(mutator *self, source_taker take, void *context) {
    for (size_t i = 0; i < self->leases.listed_count; i++) {
        const tn_buffer *buffer = &self->leases.buffers[self->leases.listed[i]];
        if (buffer->state != LEASE_SPARE) continue;
        char *spare = spare_cell(buffer) + 1; /* not the end of the cell before */
        take_words(take, context, "a spare cell", ROOT_AMBIGUOUS, &spare, 1);
    }
    if (!self->precise || (self->preempted && !mutator_space(self)->bare))
        stack_sources(take, context, self->stack_pointer, self->stack.high, &self->saved);
    handle_sources(take, context, handles_of(self));
    take_words(take, context, "a new object", ROOT_REFERENCES, &self->held, 1);
    take_words(take, context, "a new object", ROOT_REFERENCES, &self->newest_run, 1);
    tn_fiber *bound[] = {self->finalizing, self->walking, self->in_exhaustion_handler};
    take_words(take, context, "a fiber that the library is calling", ROOT_REFERENCES, bound,
               COUNT_OF(bound));
    if (!self->fiber) return;
    take_words(take, context, "a running fiber", ROOT_REFERENCES, &self->fiber, 1);
    stack_sources(take, context, self->home.stack_pointer, self->home.stack.high,
                  &self->home.saved);
    handle_sources(take, context, self->home.handles);
}

void roots_for_each(const world *threads, void (*take)(void *, const root_source *),
                    void *context) {
    for (mutator *each = threads->mutators; each; each = each->next)
        thread_sources(each, take, context);
    for (const tn_root *root = threads->roots; root; root = root->next)
        take(context, &root->source);
}

typedef struct root_scan {
    const block_map *map;
    visitor visit;
    void *context;
} root_scan;

static void scan_root_values(const root_scan *scan, const root_source *source, visitor visit) {
    size_t size = source->element->info.size;
    for (size_t i = 0; i < source->count; i++) {
        scan_value(scan->map, source->element, source->start + i * size, 0, size, visit,
                   scan->context);
    }
}

static void scan_ambiguous_source(void *argument, const root_source *source) {
    const root_scan *scan = argument;
    if (source->kind == ROOT_AMBIGUOUS) {
        scan_ambiguous_range(scan->map, source->start, source->start + source->count * WORD, NULL,
                             scan->visit, scan->context);
    } else if (source->kind == ROOT_VALUES && source->element->has_ambiguous) {
        scan_root_values(scan, source, ONLY_AMBIGUOUS(scan->visit.ambiguous));
    }
}

static void scan_precise_source(void *argument, const root_source *source) {
    const root_scan *scan = argument;
    if (source->kind == ROOT_REFERENCES) {
        for (size_t i = 0; i < source->count; i++) {
            scan_reference(source->start + i * WORD, scan->visit, scan->context);
        }
    } else if (source->kind == ROOT_VALUES) {
        scan_root_values(scan, source,
                         (visitor){scan->visit.reference, ignore_ambiguous, scan->visit.weak});
    } else if (source->kind == ROOT_CALLBACK) {
        source->trace(&(tn_visitor){scan->map, scan->visit, scan->context, NULL, 0, 0},
                      source->start);
    }
}

void root_scan_whole(const block_map *map, const root_source *source, visitor visit,
                     void *context) {
    root_scan scan = {map, visit, context};
    scan_ambiguous_source(&scan, source);
    scan_precise_source(&scan, source);
}

void roots_scan_ambiguous(const world *threads, visitor visit, void *context) {
    root_scan scan = {&threads->space->pool.map, visit, context};
    roots_for_each(threads, scan_ambiguous_source, &scan);
}

void roots_scan_precise(const world *threads, visitor visit, void *context) {
    root_scan scan = {&threads->space->pool.map, visit, context};
    roots_for_each(threads, scan_precise_source, &scan);
}
