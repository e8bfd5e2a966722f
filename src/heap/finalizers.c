#include "heap/finalizers.h"

/* A ready record is on some list, and is freed when its turn comes. */
static bool cancel_finalizer(finalizer_set *set, notebook *notes, finalizer *record) {
    if (record->ready) {
        STORE(record->object, NULL);
        return EXCHANGE(record->function, NULL) != NULL;
    }
    slab_give(&notes->side, &set->records, record, sizeof *record);
    return true;
}

bool finalizer_replace(finalizer_set *set, notebook *notes, cell_ref object,
                       tn_finalizer_fn function, void *data) {
    record_id before = note_get(notes, object, NOTE_FINALIZER), after = 0;
    bool cancelled = before && cancel_finalizer(set, notes, record_at(&notes->side, before));
    if (function) {
        finalizer *record = slab_take(&notes->side, &set->records, sizeof *record);
        *record = (finalizer){.object = cell_start(object),
                              .function = function,
                              .data = data,
                              .sequence = ++set->registered & (UINT64_MAX >> 3)};
        after = id_of_record(&notes->side, record);
    }
    note_set(notes, object, NOTE_FINALIZER, after);
    return cancelled;
}

void finalizers_make_ready(finalizer_set *set, const notebook *notes, const block *head,
                           const uint64_t *cells) {
    const sheet *noted = sheet_of(notes, head, NOTE_FINALIZER);
    size_t count = 0;
    for (size_t word = 0; noted && word < cell_words(head); word++) {
        FOR_EACH_BIT (bit, noted->present[word] & cells[word]) {
            finalizer *record =
                record_at(&notes->side, *sheet_value(notes, noted, word * 64 + bit));
            if (record->ready) continue;
            record->ready = true;
            finalizers_append(&set->ready, record);
            count++;
        }
    }
    if (!count) return;
    STORE(set->backlog, set->backlog + count);
    STORE(set->unannounced, true);
}

void finalizers_announce(finalizer_set *set) {
    if (!LOAD(set->unannounced) || !EXCHANGE(set->unannounced, false)) return;
    FETCH_ADD(set->signal, 1);
    os_wake(&set->signal);
}

finalizer_list finalizers_take(finalizer_set *set, size_t most) {
    finalizer_list batch = {0};
    for (finalizer *taken;
         most && (taken = finalizers_pop(set->sorted.first ? &set->sorted : &set->ready)); most--)
        finalizers_append(&batch, taken);
    return batch;
}

void finalizers_end_batch(finalizer_set *set, notebook *notes, const block_map *map,
                          finalizer_list *batch) {
    finalizer_list left = {0};
    size_t count = 0;
    for (finalizer *record; (record = finalizers_pop(batch));) {
        if (record->function) {
            finalizers_append(&left, record);
            continue;
        }
        if (record->object) note_set(notes, cell_of(map, record->object), NOTE_FINALIZER, 0);
        slab_give(&notes->side, &set->records, record, sizeof *record);
        count++;
    }
    set->ready = finalizers_join(left, set->ready);
    if (left.first) STORE(set->unannounced, true);
    STORE(set->retired, set->retired + count);
    STORE(set->backlog, set->backlog - count);
}

finalizer_list finalizers_merge(finalizer_list some, finalizer_list others) {
    finalizer_list merged = {0};
    while (some.first && others.first) {
        bool first = some.first->sequence > others.first->sequence;
        finalizers_append(&merged, finalizers_pop(first ? &some : &others));
    }
    return finalizers_join(merged, some.first ? some : others);
}

/* Objects are found in the order of their addresses, so the list is made of long ascending runs. */
static finalizer_list take_reversed_run(finalizer_list *list) {
    finalizer_list run = {0};
    while (list->first && (!run.first || list->first->sequence > run.first->sequence)) {
        finalizer_list one = {0};
        finalizers_append(&one, finalizers_pop(list));
        run = finalizers_join(one, run);
    }
    return run;
}

finalizer_list finalizers_sort(finalizer_list list) {
    finalizer_list levels[64] = {0}, sorted = {0}; /* level n is empty, or made of 2^n runs */
    while (list.first) {
        finalizer_list run = take_reversed_run(&list), *level = levels;
        for (; level->first; *level++ = (finalizer_list){0}) run = finalizers_merge(*level, run);
        *level = run;
    }
    for (size_t i = 0; i < COUNT_OF(levels); i++) sorted = finalizers_merge(levels[i], sorted);
    return sorted;
}
