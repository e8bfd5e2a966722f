#include "collect/worklist.h"

void team_add(team *workers, worklist *added) {
    added->top = added->entries;
    added->end = added->entries + WORKLIST_ENTRIES - ENTRIES_FOR_SLICES;
    workers->lists[workers->size++] = added;
}

bool worklist_claim(worklist *grey) {
    spin_acquire(&grey->lock);
    bool claimed = !grey->owned;
    STORE(grey->owned, true);
    STORE(grey->abandoned, false);
    spin_release(&grey->lock);
    return claimed;
}

void worklist_release(worklist *grey) {
    spin_acquire(&grey->lock);
    STORE(grey->abandoned, !worklist_is_empty(grey));
    STORE(grey->owned, false);
    spin_release(&grey->lock);
}

void worklist_empty(worklist *grey) {
    grey->top = grey->entries;
    grey->shelved = 0;
    grey->abandoned = false;
}

/* Moves the oldest `count` entries to `to`. */
static void take_oldest(worklist *grey, char **to, size_t count) {
    memcpy(to, grey->entries, count * WORD);
    grey->top -= count;
    memmove(grey->entries, grey->entries + count, worklist_depth(grey) * WORD);
}

void worklist_share(worklist *grey) {
    if (LOAD(grey->shelved) || worklist_depth(grey) < 2) return;
    spin_acquire(&grey->lock);
    size_t count = min_size(worklist_depth(grey) / 2, SHELF_ENTRIES);
    take_oldest(grey, grey->shelf, count);
    STORE(grey->shelved, count);
    spin_release(&grey->lock);
}

static bool has_spare_work(const worklist *grey) {
    return LOAD(grey->shelved) || LOAD(grey->abandoned);
}

static bool steal_from(worklist *victim, worklist *thief) {
    if (!has_spare_work(victim)) return false;
    spin_acquire(&victim->lock);
    size_t count = victim->shelved;
    if (count) {
        memcpy(thief->entries, victim->shelf, count * WORD);
        STORE(victim->shelved, 0);
    } else if (victim->abandoned) {
        count = divide_up(worklist_depth(victim), 2);
        take_oldest(victim, thief->entries, count);
        STORE(victim->abandoned, !worklist_is_empty(victim));
    }
    spin_release(&victim->lock);
    thief->top += count;
    return count != 0;
}

bool team_steal(const team *workers, worklist *thief) {
    ASSERT(worklist_is_empty(thief));
    if (steal_from(thief, thief)) return true;
    for (unsigned i = 0; i < workers->size; i++) {
        if (steal_from(workers->lists[i], thief)) return true;
    }
    return false;
}

bool team_has_spare_work(const team *workers) {
    for (unsigned i = 0; i < workers->size; i++) {
        if (has_spare_work(workers->lists[i])) return true;
    }
    return false;
}

void team_work(team *workers, bool (*work)(void *), bool (*more)(void *), void *worker) {
    for (;;) {
        FETCH_ADD(workers->busy, 1);
        bool in_time = work(worker);
        FETCH_SUB(workers->busy, 1);
        if (!in_time) return;
        for (unsigned turns = 0; !team_has_spare_work(workers) && !more(worker);
             os_back_off(&turns)) {
            if (!LOAD(workers->busy)) return;
        }
    }
}

size_t worklist_scan_slice(worklist *grey, const block_map *map, char *entry, part_visitor scan,
                           void *context) {
    object_slice part = slice_at(map, entry);
    ASSERT(worklist_depth(grey) < WORKLIST_ENTRIES);
    if (part.rest) *grey->top++ = part.rest;
    scan(context, part.cell, part.from, part.to);
    return slice_work(part);
}
