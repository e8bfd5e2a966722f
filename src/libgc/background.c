/* Marking beside the program, where the kernel can tell which pages have been written.
 *
 * Towards the end of a period a short pause starts to watch the heap, and marks from the roots; to
 * the client it is a collection that was abandoned. Helpers then mark. They leave objects that have
 * descriptors or procedures to another short pause. The collection itself keeps their marks, and
 * scans again the marked objects that lie in written pages or have procedures. New objects are
 * white.
 *
 * All this only does early what that collection would do, so it can be abandoned at any time.
 * Meanwhile no block is freed under a helper, and only helpers change marks. */
#include "libgc/layer.h"

#include "heap/grey.h"
#include "os/written.h"
#include "policy/bare.h"

#define CHORE_STEP TN_MICROSECONDS(200)

enum { MOST_ROUNDS = 4 };

typedef struct stretch {
    const char *start;
    size_t bytes;
} stretch;

static struct {
    os_watch watch;
    bool unavailable;
    lead_plan plan;
    size_t stranded; /* holes of the wrong sizes, when the heap was last full */
    uint64_t last_ended;
    size_t split_bytes; /* of the heap, whose huge pages a helper has yet to put together again */

    /* Of the cycle under way. */
    stretch *stretches; /* that are watched */
    size_t stretch_count, stretch_capacity, stretches_passed;
    size_t allocated_before, began_at, period; /* in bytes allocated */
    size_t work_before_round, written_pages;
    unsigned rounds;
    double used;
    uint64_t paused_ns;
} cycle;

static char *zone_start(zone_kind kind) {
    return gc.map.base + gc_space()->pool.zones[kind].first * BLOCK_SIZE;
}

static size_t zone_bytes(zone_kind kind) {
    const zone *area = &gc_space()->pool.zones[kind];
    return (area->high - area->first) * BLOCK_SIZE;
}

/* ---- The helpers ---- */

static bool mend_huge_page(void) {
    size_t end = LOAD(cycle.split_bytes);
    if (end <= SMALL_PAGES_UP_TO) return false;
    STORE(cycle.split_bytes, end - OS_HUGE_PAGE);
    os_make_huge(gc.map.base + end - OS_HUGE_PAGE);
    return true;
}

bool mark_in_background(unsigned worker) {
    marker *phase = &gc.heap->marker;
    if (worker == 1 && !LOAD(gc.marking)) return mend_huge_page();
    if (!LOAD(gc.marking) || !gate_enter(&gc.heap->crew.chores)) return false;
    bool worked = LOAD(gc.marking) && marker_has_spare_work(phase);
    uint64_t started = os_nanoseconds();
    if (worked) mark_concurrently(phase, worker, started + CHORE_STEP, SIZE_MAX);
    gate_leave(&gc.heap->crew.chores);
    if (worked && gc.heap->options.trace) record_chore(gc.heap, started, true);
    return worked;
}

static void call_off_helpers(void) {
    STORE(gc.marking, false);
    gate_close(&gc.heap->crew.chores);
    gate_open(&gc.heap->crew.chores);
}

/* Pages that new objects are about to fill would only take faults, and then count as written. */
static bool is_worth_watching(const block *head) {
    if (type_is_leaf(head->type) || head->type->trace) return false;
    return !head->bin || head->next_cell == head->cell_count ||
           head->bin->hole_cells * head->cell_size > cycle.period - cycle.began_at ||
           block_live_cells(head) > head->cell_count - head->cell_count / 16U;
}

static void add_stretch(const block *head) {
    size_t bytes = block_span(head) * BLOCK_SIZE;
    stretch *last = cycle.stretch_count ? &cycle.stretches[cycle.stretch_count - 1] : NULL;
    if (last && last->start + last->bytes == head->start) {
        last->bytes += bytes;
    } else if (make_room(&cycle.stretches, cycle.stretch_count, &cycle.stretch_capacity,
                         sizeof(stretch))) {
        cycle.stretches[cycle.stretch_count++] = (stretch){head->start, bytes};
    }
}

static void choose_stretches(void) {
    cycle.stretch_count = 0;
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        if (is_worth_watching(head)) add_stretch(head);
    }
}

/* Each call interrupts the other CPUs that are running the process, so the helpers should be
 * asleep. */
static void set_watched(bool watched) {
    for (const stretch *each = cycle.stretches; each < cycle.stretches + cycle.stretch_count;
         each++)
        cycle.unavailable |= !os_watch_range(&cycle.watch, each->start, each->bytes, watched);
}

static void stop_watching(void) {
    if (os_watch_is_open(&cycle.watch)) set_watched(false);
}

void abandon_background(void) {
    if (!gc.marking) return;
    call_off_helpers();
    stop_watching();
    forget_marking();
}

void free_run_beside_helpers(block *head) {
    bool marking = gc.marking;
    if (marking) gate_close(&gc.heap->crew.chores);
    bool may_be_grey = marking && bit_test(head->mark, 0) && !type_is_leaf(head->type);
    if (!may_be_grey) gc.freed_runs += head->cell_size;
    while (!may_be_grey && !space_free_block(gc_space(), head)) continue;
    if (!marking) return;
    gate_open(&gc.heap->crew.chores);
    if (marker_has_spare_work(&gc.heap->marker)) crew_wake(&gc.heap->crew);
}

void background_after_fork(void) { os_watch_close(&cycle.watch); }

/* ---- The short pauses ---- */

static void push_deferred(void) {
    for (block *head; (head = block_list_take(&gc_space()->grey_in_pauses, LIST_GREY));) {
        for (size_t word = 0; word < cell_words(head); word++) {
            FOR_EACH_BIT (bit, take_bits(&head->grey[word]) & head->live[word])
                push_contents((cell_ref){head, word * 64 + bit}, false);
        }
    }
}

static void mark_deferred(void) { mark_pushed(push_deferred); }

static void watch_and_mark_roots(void) {
    set_watched(true);
    gc.heap->marker.work = 0;
    mark_all_roots();
}

static void pause_and_go_on(void (*work)(void), bool calls_hooks) {
    call_off_helpers();
    cycle.paused_ns += pause_briefly(work, calls_hooks);
    cycle.work_before_round = gc.heap->marker.work;
    sift_deal(gc.heap->marker.sifters, 1 + gc.heap->crew.started);
    STORE(gc.marking, true);
    crew_wake(&gc.heap->crew);
}

/* ---- When ---- */

static bool is_allowed(void) {
    bool observed = gc.settings.stop_func != never_stop || gc.settings.on_collection_event ||
                    gc.settings.on_thread_event || gc.debugging || GC_find_leak;
    if (cycle.unavailable || gc.settings.never_in_background || observed || !GC_parallel)
        return false;
    return gc.heap->options.eager ||
           (lead_pays(cycle.plan) && gc.heap->world.allocating < gc.heap->cpus);
}

static void begin_if_due(void) {
    size_t room = pool_room(&gc_space()->pool) + excess(gc_space()->hole_bytes, cycle.stranded);
    size_t left = max_size(room, bytes_until_earned());
    cycle.began_at = bytes_since_collection();
    cycle.period = cycle.began_at + left;
    if ((double)left > (gc.heap->options.eager ? 0.75 : cycle.plan.lead) * (double)cycle.period)
        return;

    if (!os_watch_is_open(&cycle.watch))
        cycle.unavailable = !os_watch_open(&cycle.watch, gc.map.base, gc.map.span);
    if (cycle.unavailable) return;
    cycle.allocated_before = gc.heap->world.allocated_bytes;
    cycle.rounds = 0;
    cycle.used = 0;
    cycle.paused_ns = 0;
    choose_stretches();
    pause_and_go_on(watch_and_mark_roots, true);
}

/* A round is worth its pause if the last one found much. */
bool advance_background(void) {
    if (GC_dont_gc || gc.settings.disable_automatic_collection) {
        abandon_background();
        return false;
    }
    if (!gc.marking) {
        if (is_allowed()) begin_if_due();
        return false;
    }
    const marker *phase = &gc.heap->marker;
    if (!marker_is_drained(phase)) return false;
    size_t work = LOAD(phase->work);
    if (LOAD(gc_space()->grey_in_pauses.first) && cycle.rounds++ < MOST_ROUNDS &&
        work - cycle.work_before_round >= work / 8) {
        pause_and_go_on(mark_deferred, false);
        return false;
    }
    if (cycle.used > 0) return period_is_earned();
    cycle.used =
        (double)(excess(bytes_since_collection(), cycle.began_at) + 1) / (double)(cycle.period + 1);
    cycle.stranded -= cycle.stranded / 16;
    return period_is_earned();
}

void note_full_heap(void) { cycle.stranded = gc_space()->hole_bytes; }

/* ---- In the collection ---- */

static void rescan_cells(block *head, size_t first, size_t end) {
    for (size_t word = first / 64; word * 64 < end; word++) {
        uint64_t cells = head->mark[word] & head->live[word] & range_mask(word, first, end);
        if (cells) grey_add(gc_space(), head, word, cells);
    }
}

/* Addresses come in order. */
static bool was_watched(const char *address) {
    const stretch *each = cycle.stretches + cycle.stretches_passed,
                  *end = cycle.stretches + cycle.stretch_count;
    while (each < end && each->start + each->bytes <= address) each++;
    cycle.stretches_passed = (size_t)(each - cycle.stretches);
    return each < end && each->start <= address;
}

static void rescan_written(char *start, char *end) {
    for (char *stop; start < end; start = stop) {
        stop = start + min_size((size_t)(end - start), BLOCK_SIZE - (uintptr_t)start % BLOCK_SIZE);
        unsigned state = state_at(&gc.map, start);
        block *head = block_at(&gc.map, start)->head;
        if (!state || (state & STATE_LEAF) || head->type->trace) continue;
        if (was_watched(start)) cycle.written_pages += (size_t)(stop - start) / OS_PAGE;
        if (head->bin) {
            rescan_cells(head, cell_index(head, start),
                         min_size(cell_index(head, stop - 1) + 1, head->cell_count));
        } else if (head->mark[0] & head->live[0]) {
            size_t bytes = min_size((size_t)(stop - start),
                                    excess(head->cell_size, (size_t)(start - head->start)));
            push_part_of(head->start, start, start + bytes);
        }
    }
}

/* If the kernel does not answer, all of a zone counts as written. */
static void push_changed(void) {
    bool watching = !cycle.unavailable && os_watch_is_open(&cycle.watch);
    cycle.written_pages = cycle.stretches_passed = 0;
    for (zone_kind kind = 0; kind < ZONES; kind++) {
        if (watching && os_for_each_written(zone_start(kind), zone_bytes(kind), rescan_written))
            continue;
        cycle.unavailable = true;
        rescan_written(zone_start(kind), zone_start(kind) + zone_bytes(kind));
    }
}

bool end_background(void) {
    bool was_marking = gc.marking;
    if (was_marking) call_off_helpers();
    return was_marking;
}

void rescan_what_changed(void) {
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        if (head->type->trace) rescan_cells(head, 0, head->cell_count);
    }
    mark_pushed(push_changed);
    stop_watching();
}

void learn_from_collection(const collection_event *event) {
    size_t meanwhile = excess(gc.allocated_before, cycle.allocated_before);
    gc.floating_bytes =
        event->begun_in_background ? min_size(meanwhile / 2, gc.scanned_bytes / 3) : 0;
    double holes = (double)gc_space()->hole_bytes;
    uint64_t pause_ns = event->phase_ns[TN_PHASE_SAFEPOINT] + event->phase_ns[TN_PHASE_MARK];
    if (event->begun_in_background) {
        cycle.plan = lead_after_cycle(cycle.plan, gc.scanned_bytes, cycle.paused_ns + pause_ns,
                                      cycle.written_pages, cycle.used);
        if (cycle.plan.rest) {
            STORE(cycle.split_bytes, zone_bytes(ZONE_SMALL) / OS_HUGE_PAGE * OS_HUGE_PAGE);
            crew_wake(&gc.heap->crew);
        }
    } else if (event->cause == CAUSE_ALLOCATION) {
        cycle.plan = lead_after_pause(cycle.plan, gc.scanned_bytes, pause_ns,
                                      gc.heap->marker.busy_ns, event->started - cycle.last_ended,
                                      holes / (holes + (double)pool_room(&gc_space()->pool) + 1));
    }
    cycle.last_ended = event->ended;
}
