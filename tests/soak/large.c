/* Holds a given amount of live data under the default options, and keeps replacing parts of it.
 *
 * The data is shelves of about 1 MiB, each of pieces of one sort. What a piece holds follows from
 * its stamp, which is kept outside the heap. */
#include "mutator/dice.h"
#include "support.h"

#include <stdio.h>

enum { CYCLES = 3, LIST_NODES = 40, SORTS = 4 };

/* Lists of nodes, cells, runs, and a large object. */
static const size_t pieces_of_sort[SORTS] = {1024, 256, 16, 1};

static size_t shelf_count;
static uint32_t **stamps;
static tn_type words_type;
static dice choices;

static void **shelf_at(size_t shelf) { return ((void ***)roots[0])[shelf]; }

/* From a half to one and a half of the piece's share. */
static size_t words_in(size_t sort, uint32_t stamp) {
    size_t share = MIB / sizeof(uint64_t) / pieces_of_sort[sort];
    return share / 2 + stamp % share;
}

static void replace_piece(size_t shelf, size_t piece) {
    size_t sort = shelf % SORTS;
    uint32_t stamp = stamps[shelf][piece] = (uint32_t)dice_next(&choices);
    if (sort == 0) {
        roots[1] = NULL;
        build_list(&roots[1], LIST_NODES + stamp % 6);
    } else {
        size_t length = words_in(sort, stamp);
        uint64_t *words = roots[1] = tn_new_array(self, words_type, length);
        assert_non_null(words);
        for (size_t i = 0; i < length; i++) words[i] = stamp + i;
    }
    tn_store(self, &shelf_at(shelf)[piece], roots[1]);
}

static void check_piece(size_t sort, const void *piece, uint32_t stamp) {
    if (sort == 0) check_list(piece, LIST_NODES + stamp % 6);
    for (size_t i = 0, length = sort ? words_in(sort, stamp) : 0; i < length; i++) {
        if (((const uint64_t *)piece)[i] != stamp + i) fail_msg("a piece lost its data");
    }
}

static void fill(void) {
    stamps = calloc(shelf_count, sizeof *stamps);
    roots[0] = tn_new_array(self, refs_type, shelf_count);
    for (size_t shelf = 0; shelf < shelf_count; shelf++) {
        size_t pieces = pieces_of_sort[shelf % SORTS];
        stamps[shelf] = calloc(pieces, sizeof **stamps);
        tn_store(self, (void **)roots[0] + shelf, tn_new_array(self, refs_type, pieces));
        for (size_t piece = 0; piece < pieces; piece++) replace_piece(shelf, piece);
    }
}

static size_t show(const char *when, size_t resident) {
    tn_stats now = stats();
    printf("%-20s %6zu MiB resident, %6zu live, %7ju allocated; %ju markings, %ju last resorts\n",
           when, resident / MIB, now.live_bytes / MIB, (uintmax_t)now.allocated_bytes / MIB,
           (uintmax_t)now.full_collections, (uintmax_t)now.last_resorts);
    (void)fflush(stdout);
    return resident;
}

/* Replaces about half of one shelf after another, which leaves holes. Returns the most that was
 * resident. */
static size_t churn_through_cycles(void) {
    size_t most = 0;
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        size_t peak = 0;
        for (uint64_t before = stats().full_collections; stats().full_collections == before;) {
            size_t shelf = roll(&choices, shelf_count), resident = resident_bytes();
            for (size_t piece = 0; piece < pieces_of_sort[shelf % SORTS]; piece++) {
                if (roll(&choices, 2)) replace_piece(shelf, piece);
            }
            if (resident > peak) peak = resident;
        }
        if (show("Peak of a cycle:", peak) > most) most = peak;
    }
    return most;
}

static size_t compact_and_check(void) {
    tn_compact(self);
    for (size_t shelf = 0; shelf < shelf_count; shelf++) {
        for (size_t piece = 0; piece < pieces_of_sort[shelf % SORTS]; piece++)
            check_piece(shelf % SORTS, shelf_at(shelf)[piece], stamps[shelf][piece]);
        tn_poll(self);
    }
    return show("Compacted, checked:", resident_bytes());
}

int main(int argc, char **argv) {
    char *end = NULL;
    shelf_count = argc == 2 ? strtoul(argv[1], &end, 10) : 0;
    if (!shelf_count || shelf_count > 8 * MIB || *end) {
        (void)fprintf(stderr, "Usage: %s MEBIBYTES_OF_LIVE_DATA\n", argv[0]);
        return 2;
    }
    prepare_environment();
    open_heap((tn_options){0}, SCANNED | STEADY | UNVERIFIED);
    words_type = tn_define_array(heap, TN_DEFINE(heap, uint64_t));
    fill();
    size_t first_peak = churn_through_cycles(), first_packed = compact_and_check();
    size_t last_peak = churn_through_cycles(), last_packed = compact_and_check();

    /* When a cycle ends depends on timing, and eden's size on survival. */
    assert_in_range(last_peak, 0, first_peak + first_peak / 4 + 64 * MIB);
    assert_in_range(last_peak, 0, stats().max_heap + shelf_count * 2 * KIB + 16 * MIB);
    assert_in_range(last_packed, 0, first_packed + first_packed / 50 + 16 * MIB);
    close_heap();
}
