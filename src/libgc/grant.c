/* Granting memory to a thread, under the lock: from the heap, or else after collecting or growing.
 */
#include "libgc/layer.h"

#include <errno.h>

/* A thread's first grant of a kind and size. It doubles with each use, up to a small part of the
 * heap. */
enum { FIRST_GRANT = 1024, LARGEST_GRANT = 256 << 10, LOTS_PER_GRANT = 256 };

typedef struct memory_request {
    client_thread *client;
    unsigned kind;
    size_t bytes;
    block *run;         /* the result, if it needs one */
    char *first;        /* of the new cells, to be handed out */
    bool lacks_records; /* malloc failed, so a larger heap would not help */
} memory_request;

static size_t next_grant(mutator *thread, stock *to) {
    size_t most = min_size(gc.blocks_limit / 256, LARGEST_GRANT),
           bytes = (size_t)FIRST_GRANT << to->grants;
    if (bytes < most) to->grants++;
    if (gc.heap->options.stress) return 1;
    return gc.heap->options.profile ? profile_vary(thread, min_size(bytes, most))
                                    : min_size(bytes, most);
}

static void count_grant(const memory_request *wanted, size_t bytes) {
    gc.heap->world.allocated_bytes += bytes;
    wanted->client->mutator->bytes_to_sample -= (int64_t)bytes;
}

static bool have_lots(stock *to, size_t count) {
    lot *grown = count > to->capacity ? reallocarray(to->lots, count, sizeof(lot)) : to->lots;
    if (!grown) return false;
    to->next = to->end = to->lots = grown;
    to->capacity = (uint16_t)max_size(count, to->capacity);
    return true;
}

/* Takes the holes of as many leases as it needs, and closes each at once. */
static bool grant_lots(memory_request *wanted) {
    space *objects = gc_space();
    size_t size_class = gc.class_of[divide_up(wanted->bytes, GRANULE)];
    bin *owner = &gc.kinds[wanted->kind].type->bins[size_class];
    stock *to = &wanted->client->stocks[wanted->kind][size_class];
    to->size = owner->cell_size;
    if (take_shared_list(to, wanted->kind, size_class)) return true;
    size_t bytes = next_grant(wanted->client->mutator, to),
           lots_per_lease = 2 * min_size(bytes, BLOCK_SIZE) / BYTES_PER_LOT + 4;
    wanted->lacks_records =
        !have_lots(to, min_size(lots_per_lease + bytes / BYTES_PER_LOT, LOTS_PER_GRANT));
    if (wanted->lacks_records) return false;

    size_t granted = 0;
    while (granted < bytes && to->end + lots_per_lease <= to->lots + to->capacity) {
        tn_buffer buffer = {0};
        size_t leased =
            lease_old(objects, &buffer, owner, max_size(divide_up(bytes, to->size), 1), 0);
        if (!leased) break;
        while ((to->end->cells =
                    lease_take_cells(objects, &buffer, BYTES_PER_LOT - 1, &to->end->base)))
            to->end++;
        lease_close(objects, &buffer);
        granted += leased;
    }
    count_grant(wanted, granted);
    if (to->next < to->end)
        wanted->first = to->next->base + (size_t)__builtin_ctzll(to->next->cells) * to->size;
    wanted->client->allocating = true;
    /* A stray word that a helper has passed over may come to point at one of these. */
    for (const lot *each = to->lots; gc.marking && each < to->end; each++)
        excuse_from_verifying(cell_of(&gc.map, each->base), each->cells);
    return granted != 0;
}

static bool grant_whole_run(memory_request *wanted) {
    space *objects = gc_space();
    block *head = space_new_run(objects, round_up(wanted->bytes, OS_PAGE), 0);
    if (!head) return false;
    for (size_t i = POOL_STEP; i < block_span(head);) i += space_extend_run(objects, head, i);
    for (size_t i = 0; gc.kinds[wanted->kind].clears && i < block_span(head); i++)
        space_zero_run_block(head + i);
    space_finish_run(objects, head, gc.kinds[wanted->kind].type);
    count_grant(wanted, head->cell_size);
    wanted->first = head->start;
    if (gc.marking) excuse_from_verifying((cell_ref){head, 0}, 1);
    wanted->run = head;
    return true;
}

static bool grant(memory_request *wanted) {
    follow_limit();
    return wanted->bytes > MAX_CELL ? grant_whole_run(wanted) : grant_lots(wanted);
}

static bool grant_or_make_room(memory_request *wanted) {
    unsigned stress = gc.heap->options.stress;
    if (stress && ++gc.heap->stress_chances % stress == 0) collect_all(CAUSE_STRESS, NULL);
    if (!could_ever_hold(wanted->bytes)) return false;
    if (advance_background()) collect_all(CAUSE_ALLOCATION, gc.settings.stop_func);
    if (grant(wanted)) return true;
    note_full_heap();
    bool collected = collection_is_due() && collect_all(CAUSE_ALLOCATION, gc.settings.stop_func);
    for (GC_word retries = collected && gc.last_was_exact; !grant(wanted);) {
        if (wanted->lacks_records) return false;
        if (release_stranded_pages() || grow_for(wanted->bytes)) continue;
        if (retries++ > GC_max_retries || !collect_all(CAUSE_NO_ROOM, NULL)) return false;
    }
    return true;
}

NOINLINE bool get_memory(client_thread *client, size_t bytes, unsigned kind, void **run) {
    int saved_errno = errno;
    memory_request wanted = {client, kind, bytes, NULL, NULL, false};
    inspection *watching = &gc.heap->inspection;
    if (gc.heap->options.snapshot_signal) snapshot_if_signalled(gc.heap);
    os_signal_mask signals;
    gc_lock_unsignalled(&signals);
    bool granted = grant_or_make_room(&wanted);
    if (run && wanted.run) *(void *volatile *)run = wanted.run->start;
    if (wanted.first && sample_is_due(&watching->profile, client->mutator))
        profile_sample(&watching->profile, client->mutator, cell_of(&gc.map, wanted.first), NULL,
                       &watching->names);
    fault_ahead();
    size_t size = heap_size();
    gc_unlock_unsignalled(&signals);
    if (!granted) snapshot_if_first_exhaustion(gc.heap);
    if (!granted)
        gc_warn("GC Warning: Out of Memory! Heap size: %lu MiB. Returning NULL!\n", size / MIB);
    notify_or_run_finalizers();
    errno = saved_errno;
    return granted;
}
