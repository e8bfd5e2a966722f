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

static root_source words_at(const char *name, root_kind kind, void *start, size_t count) {
    return (root_source){.name = name, .kind = kind, .start = start, .count = count};
}

static void thread_sources(mutator *self, void (*take)(void *, const root_source *),
                           void *context) {
    root_source source;
    for (size_t i = 0; i < self->leases.listed_count; i++) {
        const tn_buffer *buffer = &self->leases.buffers[self->leases.listed[i]];
        if (buffer->state != LEASE_SPARE) continue;
        char *spare = spare_cell(buffer) + 1; /* not the end of the cell before */
        source = words_at("a spare cell", ROOT_AMBIGUOUS, &spare, 1);
        take(context, &source);
    }
    if (!self->precise || self->preempted) {
        size_t depth = (size_t)(self->stack.high - self->stack_pointer) / WORD;
        source = words_at("a thread's stack", ROOT_AMBIGUOUS, self->stack_pointer, depth);
        take(context, &source);
        source = words_at("a safe region", ROOT_AMBIGUOUS, self->saved, self->saved_count);
        if (source.count) take(context, &source);
    }
    source = words_at("a new object", ROOT_REFERENCES, &self->held, 1);
    take(context, &source);
    source = words_at("a new object", ROOT_REFERENCES, &self->newest_run, 1);
    take(context, &source);

    size_t count;
    for (handle_chunk *chunk = NULL; (chunk = handles_next(self, chunk, &count));) {
        source = words_at("scoped handles", ROOT_REFERENCES, chunk->handles, count);
        take(context, &source);
    }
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
        scan_ambiguous_range(scan->map, source->start, source->start + source->count * WORD,
                             scan->visit, scan->context);
    } else if (source->kind == ROOT_VALUES && source->element->has_ambiguous) {
        scan_root_values(scan, source, (visitor){ignore_reference, scan->visit.ambiguous});
    }
}

static void scan_precise_source(void *argument, const root_source *source) {
    const root_scan *scan = argument;
    if (source->kind == ROOT_REFERENCES) {
        for (size_t i = 0; i < source->count; i++) {
            scan_reference(source->start + i * WORD, scan->visit, scan->context);
        }
    } else if (source->kind == ROOT_VALUES) {
        scan_root_values(scan, source, (visitor){scan->visit.reference, ignore_ambiguous});
    } else if (source->kind == ROOT_CALLBACK) {
        source->trace(&(tn_visitor){scan->visit.reference, scan->context, NULL}, source->start);
    }
}

void roots_scan_ambiguous(const world *threads, visitor visit, void *context) {
    root_scan scan = {&threads->space->pool.map, visit, context};
    roots_for_each(threads, scan_ambiguous_source, &scan);
}

void roots_scan_precise(const world *threads, visitor visit, void *context) {
    root_scan scan = {&threads->space->pool.map, visit, context};
    roots_for_each(threads, scan_precise_source, &scan);
}
