/* A pause takes no lock that a stopped thread may hold: neither malloc's nor a stream's. */
#include "script.h"

#include <semaphore.h>
#include <stdio.h>

/* Of the thread that collects, which is asked to stop like any other. */
static const uint32_t *watched_status;

static void finalize_nothing(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

static void destroy_nothing(tn_heap *owner, void *object) { (void)owner, (void)object; }

/* Gives each phase something to do: objects that move and die, with every kind of note. */
static void collect_in_every_way(void) {
    FOR_EACH_WAY {
        STORE(watched_status, &self->status);
        tn_type owner = tn_with_destructor(heap, node_type, destroy_nothing);
        roots[0] = tn_queue_new(self);
        build_list(&roots[1], 5000);
        roots[2] = tn_weak_map_new(self);
        for (Node *node = roots[1]; node; node = node->left) {
            tn_hash(self, node);
            tn_store(self, &node->right, tn_new(self, owner));
            tn_weak_map_put(self, roots[2], node->right, node);
            if (node->value % 2) tn_set_finalizer(self, node->right, finalize_nothing, NULL);
            if (!roots[3]) roots[3] = tn_ref_new(self, TN_WEAK, node->right, roots[0]);
        }
        tn_pin(self, roots[1]);
        ripen();
        for (Node *node = roots[1]; node; node = node->left) tn_store(self, &node->right, NULL);
        collect();
        assert_ptr_equal(tn_queue_poll(self, roots[0]), roots[3]);
        STORE(watched_status, NULL);
    }
}

static sem_t locked, collected;

/* Gives NULL if it held them to the end, and did not have to let a pause have them. */
static void *hold_streams(void *unused) {
    (void)unused;
    flockfile(stdout);
    flockfile(stderr);
    sem_post(&locked);
    bool kept = sem_timedwait(&collected, &(struct timespec){.tv_sec = time(NULL) + 20}) == 0;
    funlockfile(stderr);
    funlockfile(stdout);
    return kept ? NULL : &locked;
}

TEST(no_pause_waits_for_a_stream) {
    sem_init(&locked, 0, 0);
    sem_init(&collected, 0, 0);
    pthread_t holder = start_thread(hold_streams, NULL);
    sem_wait(&locked);
    collect_in_every_way();
    sem_post(&collected);
    assert_null(join_thread(holder));
}

/* glibc lets a program replace malloc, for libc's own calls too, and has other names for its own.
 */
#if defined(__GLIBC__) && !SANITIZED
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size),
    *__libc_realloc(void *memory, size_t size), __libc_free(void *memory);

static size_t calls, calls_in_pauses;

static void count_call(void) {
    const uint32_t *status = LOAD(watched_status);
    if (status) FETCH_ADD(*(LOAD(*status) & STATUS_REQUESTED ? &calls_in_pauses : &calls), 1);
}

void *malloc(size_t size) { return count_call(), __libc_malloc(size); }
void *calloc(size_t nmemb, size_t size) { return count_call(), __libc_calloc(nmemb, size); }
void *realloc(void *ptr, size_t size) { return count_call(), __libc_realloc(ptr, size); }
void free(void *ptr) { count_call(), __libc_free(ptr); }

TEST(no_pause_calls_malloc) {
    collect_in_every_way();
    assert_int_equal(calls_in_pauses, 0);
    assert_true(calls > 0);
}
#endif
