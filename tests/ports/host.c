/* Loads libtenure.so and libgc.so.1 with dlopen, and collects in each on a thread that started
 * before they were loaded, so that it had no room for their thread-local data. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenure.h>

void *GC_malloc(size_t bytes);
void GC_gcollect(void);

static void *or_exit(void *result, const char *what) {
    if (result) return result;
    (void)fprintf(stderr, "%s: %s\n", what, dlerror());
    exit(1);
}

#define CALL(library, name) \
    (__extension__(__typeof__(name) *) or_exit(dlsym(library, #name), #name))

static bool tenure_keeps_an_object(void *library) {
    tn_heap *heap = CALL(library, tn_heap_create)(NULL);
    tn_thread *self = CALL(library, tn_attach)(heap);
    tn_type type = CALL(library, tn_reference_type)(heap);
    void **object = CALL(library, tn_new)(self, type);
    *object = object;
    CALL(library, tn_collect)(self);
    bool kept = *object == object && CALL(library, tn_heap_stats)(heap).live_bytes;
    CALL(library, tn_heap_destroy)(heap);
    return kept;
}

static bool libgc_keeps_an_object(void *library) {
    void **object = CALL(library, GC_malloc)(sizeof *object);
    *object = object;
    CALL(library, GC_gcollect)();
    for (int i = 0; i < 10000; i++) CALL(library, GC_malloc)(sizeof *object);
    return *object == object;
}

static void *load_and_use(void *argument) {
    char **paths = argument;
    bool kept = tenure_keeps_an_object(or_exit(dlopen(paths[0], RTLD_NOW), paths[0])) &&
                libgc_keeps_an_object(or_exit(dlopen(paths[1], RTLD_NOW), paths[1]));
    return kept ? argument : NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    void *passed = NULL;
    if (argc == 3 && pthread_create(&thread, NULL, load_and_use, argv + 1) == 0)
        pthread_join(thread, &passed);
    return !passed;
}
