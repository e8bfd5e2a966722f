/* A list of the blocks that have bits set in one of their bitmaps.
 *
 * Any thread may add, with no lock, after it has set a bit. Whoever takes a block then takes its
 * bits. A bit that is set in between is either taken, or lists the block again: none is missed. */
#ifndef TENURE_LIST_H
#define TENURE_LIST_H

#include "base/lock.h"
#include "heap/block.h"

typedef struct block_list {
    block *first;
    spin_lock taking; /* with one taker at a time, the first block cannot leave and come back */
} block_list;

static inline void block_list_add(block_list *list, list_kind kind, block *added) {
    if (__atomic_load_n(&added->listed[kind], __ATOMIC_SEQ_CST) ||
        EXCHANGE(added->listed[kind], true))
        return;
    block *first = LOAD(list->first);
    do {
        added->links[kind] = first;
    } while (!__atomic_compare_exchange_n(&list->first, &first, added, true, __ATOMIC_ACQ_REL,
                                          __ATOMIC_ACQUIRE));
}

/* NULL if the list is empty. */
static inline block *block_list_take(block_list *list, list_kind kind) {
    if (!LOAD(list->first)) return NULL;
    spin_acquire(&list->taking);
    block *taken = LOAD(list->first);
    while (taken && !__atomic_compare_exchange_n(&list->first, &taken, taken->links[kind], true,
                                                 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    }
    spin_release(&list->taking);
    if (taken) (void)EXCHANGE(taken->listed[kind], false);
    return taken;
}

/* Clears a word of the taken block's bitmap, and gives what it held. */
static inline uint64_t take_bits(uint64_t *word) {
    return __atomic_load_n(word, __ATOMIC_SEQ_CST) ? EXCHANGE(*word, 0) : 0;
}

/* Only while nothing adds or takes. */
#define FOR_EACH_LISTED(each, list, kind) \
    for (block * (each) = (list).first; each; (each) = (each)->links[kind])

#endif
