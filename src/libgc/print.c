/* Messages, warnings and dumps. They go straight to descriptors, so they are safe in a pause. */
#include "libgc/layer.h"

#include <stdarg.h>
#include <stdio.h>

static int output_descriptor = 1, error_descriptor = 2, log_descriptor = 2;
static listener statistics_printer;

static void print_formatted(int descriptor, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void print_formatted(int descriptor, const char *format, va_list arguments) {
    char letters[1024];
    int length = vsnprintf(letters, sizeof letters, format, arguments);
    if (length > 0) os_write(descriptor, letters, min_size((size_t)length, sizeof letters - 1));
}

#define PRINTER(name, descriptor)                                              \
    __attribute__((format(printf, 1, 2))) void name(const char *format, ...) { \
        va_list arguments;                                                     \
        va_start(arguments, format);                                           \
        print_formatted(descriptor, format, arguments);                        \
        va_end(arguments);                                                     \
    }

EXPORT PRINTER(GC_printf, output_descriptor)
EXPORT PRINTER(GC_err_printf, error_descriptor)
EXPORT PRINTER(GC_log_printf, log_descriptor) PRINTER(gc_say, error_descriptor)

    EXPORT void GC_set_log_fd(int descriptor) {
    log_descriptor = descriptor;
}

void gc_print_to(int descriptor) {
    log_descriptor = descriptor;
    const char *only = os_environment("GC_ONLY_LOG_TO_FILE");
    if (!only || strcmp(only, "0") == 0) output_descriptor = error_descriptor = descriptor;
}

/* ---- Warnings and aborts ---- */

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
void default_warn(char *format, GC_word argument) { gc_say(format, argument); }
#pragma GCC diagnostic pop

EXPORT void GC_ignore_warn_proc(char *format, GC_word argument) {
    if (statistics_printer.notify) default_warn(format, argument);
}

void gc_warn(const char *format, GC_word argument) {
    TN_LOAD_(gc.settings.warn_proc)((char *)(uintptr_t)format, argument);
}

void default_abort(const char *message) {
    if (message) gc_say("tenure: %s\n", message);
    while (message && gc.settings.loop_on_abort) os_wait(&(uint32_t){0}, 0, 0);
}

void gc_abort(const char *message) {
    TN_LOAD_(GC_on_abort)(message);
    abort();
}

EXPORT void GC_abort_on_oom(void) {
    gc_say("Insufficient memory for the allocation\n");
    TN_LOAD_(GC_on_abort)(NULL);
    exit(EXIT_FAILURE);
}

/* ---- Statistics and dumps ---- */

static void print_statistics(listener *self, const collection_event *event) {
    (void)self;
    if (event->kind != EVENT_FULL) return;
    GC_log_printf("GC #%lu freed %zu bytes, kept %zu KiB of a heap of %zu KiB, and took %.3f ms\n",
                  GC_gc_no, gc.reclaimed, event->bytes_after / KIB, heap_size() / KIB,
                  (double)(event->ended - event->started) / 1e6);
}

void print_statistics_from_now_on(void) {
    statistics_printer.notify = print_statistics;
    event_subscribe(&gc.heap->listeners, &statistics_printer);
}

EXPORT void GC_dump_regions(void) {
    ensure_started();
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        GC_printf("block at %p: kind %u, %zu of %u objects of %zu bytes\n", (void *)head->start,
                  kind_of(head), block_live_cells(head), head->cell_count, head->cell_size);
    }
}

EXPORT void GC_dump_finalization(void) {
    ensure_started();
    print_links();
    print_finalizers();
}

void dump_state(const char *name) {
    ensure_started();
    name ? GC_printf("***GC Dump %s\n", name) : GC_printf("***GC Dump collection #%lu\n", GC_gc_no);
    GC_printf("heap size %zu bytes, %zu in objects\n", heap_size(), gc_space()->old_bytes);
    print_roots();
    GC_dump_regions();
}

EXPORT void GC_dump_named(const char *name) { dump_state(name); }

EXPORT void GC_dump(void) {
    gc_lock();
    dump_state(NULL);
    gc_unlock();
    if (gc.heap->options.snapshot) write_snapshot(gc.heap, NULL);
}

/* The heap's own free cells are holes in bitmaps, so this shows only what the client has put there.
 */
EXPORT void GC_print_free_list(int kind, size_t granules) {
    void **lists =
        (unsigned)kind < gc.kind_count && granules < FREE_LISTS ? gc.kinds[kind].free_lists : NULL;
    for (void *each = lists ? lists[granules] : NULL; each; each = *(void **)each)
        GC_printf("free object %p\n", each);
}
