#include "heap/finalizers.h"

static void append_finalizer(finalizer_list *list, finalizer *added) {
    added->next = NULL;
    *list = finalizers_join(*list, (finalizer_list){added, added});
}

static finalizer *pop_finalizer(finalizer_list *list) {
    finalizer *taken = list->first;
    if (taken) list->first = taken->next;
    return taken;
}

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
        *record = (finalizer){
            cell_start(object), function, data, ++set->registered & INT64_MAX, false, NULL};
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
            append_finalizer(&set->ready, record);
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
         most && (taken = pop_finalizer(set->sorted.first ? &set->sorted : &set->ready)); most--)
        append_finalizer(&batch, taken);
    return batch;
}

void finalizers_end_batch(finalizer_set *set, notebook *notes, const block_map *map,
                          finalizer_list *batch) {
    finalizer_list left = {0};
    size_t count = 0;
    for (finalizer *record; (record = pop_finalizer(batch));) {
        if (record->function) {
            append_finalizer(&left, record);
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
        append_finalizer(&merged, pop_finalizer(first ? &some : &others));
    }
    return finalizers_join(merged, some.first ? some : others);
}

/* Objects are found in the order of their addresses, so the list is made of long ascending runs. */
static finalizer_list take_reversed_run(finalizer_list *list) {
    finalizer_list run = {0};
    while (list->first && (!run.first || list->first->sequence > run.first->sequence)) {
        finalizer_list one = {0};
        append_finalizer(&one, pop_finalizer(list));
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
