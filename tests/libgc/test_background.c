/* Marking beside the program. Each test keeps moving the only reference to a list from one holder
 * to another, so that some go from an object that the helper has yet to scan to one that it has
 * passed. */
#include "client.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HOLDERS = 1 << 15, LENGTH = 5 };

static Node ***slots;
static int channel[2];

static void begin(void) {
    only_on_tenure();
    not_under_stress();
    setenv("TENURE_OPTIONS", "verify eager log gc_threads=1", 1);
    assert_int_equal(pipe(channel), 0);
    begin_capture();
    slots = GC_malloc(HOLDERS * sizeof *slots);
}

static void store_plainly(Node **slot, Node *list) { *slot = list; }

static void store_by_system_call(Node **slot, Node *list) {
    assert_int_equal(write(channel[1], &list, sizeof list), sizeof list);
    assert_int_equal(read(channel[0], slot, sizeof list), sizeof list);
}

static void shuffle(void (*store)(Node **, Node *), GC_word collections) {
    uint64_t random = 1;
    for (GC_word end = GC_get_gc_no() + collections; GC_get_gc_no() < end;) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        Node **one = slots[(random >> 20) % HOLDERS], **other = slots[(random >> 40) % HOLDERS],
             *moved = *one;
        store(one, *other);
        store(other, random >> 60 ? moved : new_list(LENGTH));
        assert_non_null(GC_malloc_atomic(2 * KIB));
        if (random >> 54 == 0) GC_free(GC_malloc(100 * KIB));
    }
    for (size_t i = 0; i < HOLDERS; i++) check_list(*slots[i], LENGTH);
}

static void fill_and_shuffle(void (*store)(Node **, Node *)) {
    for (size_t i = 0; i < HOLDERS; i++) *slots[i] = new_list(LENGTH);
    shuffle(store, 20);
}

static void expect_background(void) {
    const char *log = end_capture();
    if (kernel_reports_writes()) assert_contains(log, "marked in the background");
}

static void use_small_holders(void) {
    for (size_t i = 0; i < HOLDERS; i++) slots[i] = GC_malloc(40);
}

TEST(a_store_into_a_scanned_object_is_seen) {
    begin();
    use_small_holders();
    fill_and_shuffle(store_plainly);
    expect_background();
}

TEST(so_is_one_that_a_system_call_makes_into_a_large_array) {
    begin();
    Node **array = GC_malloc(HOLDERS * 8 * sizeof(Node *));
    for (size_t i = 0; i < HOLDERS; i++) slots[i] = &array[8 * i];
    fill_and_shuffle(store_by_system_call);
    expect_background();
}

static _Atomic bool in_mark_procedure;

static struct GC_ms_entry *mark_outside(GC_word *object, struct GC_ms_entry *top,
                                        struct GC_ms_entry *limit, GC_word unused) {
    (void)unused;
    in_mark_procedure = true;
    void **words = (void **)object[1];
    for (size_t i = 0; words && i < HOLDERS / 2; i++)
        top = GC_MARK_AND_PUSH(words[i], top, limit, NULL);
    in_mark_procedure = false;
    return top;
}

static void store_unless_marking(Node **slot, Node *list) {
    assert_false(in_mark_procedure);
    *slot = list;
}

TEST(a_mark_procedure_runs_again_at_the_end_and_only_with_the_program_stopped) {
    begin();
    use_small_holders();
    void **owner = GC_generic_malloc(
        16, (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_outside), 0), 0, 1));
    Node **outside = owner[1] = calloc(HOLDERS / 2, sizeof(Node *));
    for (size_t i = 0; i < HOLDERS / 2; i++) slots[2 * i] = &outside[i];
    fill_and_shuffle(store_unless_marking);
    GC_reachable_here(owner);
    expect_background();
}

static void store_and_close_descriptors(Node **slot, Node *list) {
    static unsigned calls;
    if (++calls % 3001 == 0) syscall(SYS_close_range, 64, 1024, 0);
    *slot = list;
}

TEST(a_program_may_close_descriptors_that_it_did_not_open) {
    begin();
    use_small_holders();
    fill_and_shuffle(store_and_close_descriptors);
}

TEST(a_child_of_fork_watches_its_own_pages) {
    begin();
    use_small_holders();
    fill_and_shuffle(store_plainly);
    end_capture();
    pid_t child = fork();
    begin_capture();
    shuffle(store_plainly, 20);
    expect_background();
    int status = 0;
    if (child) waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static NOINLINE void watch_some(void) {
    for (size_t i = 0; i < MANY; i++) slots[i] = watched(GC_malloc(16));
}

static void count_start(void) { ++*(size_t *)&slots[HOLDERS - 1]; }

static void let_helpers_mark(void) {
    GC_set_start_callback(count_start);
    collect();
    for (void *starts = slots[HOLDERS - 1]; starts == slots[HOLDERS - 1];) churn(KIB);
    usleep(20000);
}

TEST(large_objects_that_are_freed_meanwhile_are_used_again) {
    begin();
    for (int disabled = 0; disabled < 2; disabled++) {
        let_helpers_mark();
        if (disabled) GC_disable();
        for (int i = 0; i < 500; i++) GC_free(GC_malloc(MIB));
        assert_in_range(GC_get_heap_size(), 0, 8 * MIB);
    }
}

static void expect_marked(void) { assert_true(GC_is_marked(slots)); }

TEST(the_start_callback_sees_the_marks_of_the_last_collection) {
    begin();
    let_helpers_mark();
    GC_set_start_callback(expect_marked);
    churn(8 * MIB);
}

TEST(a_requested_collection_finds_what_was_dropped_after_the_helpers_marked_it) {
    begin();
    watch_some();
    let_helpers_mark();
    memset(slots, 0, MANY * sizeof *slots);
    assert_true(deaths() >= NEARLY_ALL);
}

TEST(the_environment_can_turn_it_off) {
    setenv("GC_DISABLE_INCREMENTAL", "1", 1);
    begin();
    use_small_holders();
    fill_and_shuffle(store_plainly);
    assert_null(strstr(end_capture(), "background"));
}
