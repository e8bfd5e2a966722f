#include "inspect/strays.h"

#include "heap/words.h"

typedef struct stray {
    const tn_word *variable;
    const char *target;
    const type *type;
    bool unchanged;
} stray;

#define FOR_EACH_STRAY(each, search)                    \
    for (stray *each = GROWING(stray, (search)->found); \
         (size_t)((char *)(each) - (search)->found.start) < (search)->found.used; (each)++)

static UNSANITIZED bool gather_from(void *context, const char *module, char *start, size_t bytes) {
    (void)module;
    stray_search *search = context;
    FOR_EACH_WORD (at, i, round_up((uintptr_t)start, WORD),
                   ((uintptr_t)start + bytes) / WORD * WORD) {
        const char *target = (const char *)at.words[i];
        if (LIKELY(!map_contains(&search->space->pool.map, target))) continue;
        stray *added = growing_add(&search->found, sizeof *added);
        if (added) *added = (stray){at.place + i, target, NULL, false};
    }
    return true;
}

void strays_gather(stray_search *search, uint64_t age) {
    stray_history *past = search->history;
    if (LOAD(past->count) >= COUNT_OF(past->named) ||
        LOAD(past->spent_ns) > TN_MILLISECONDS(20) + age / 8)
        return;
    uint64_t started = os_nanoseconds();
    os_for_each_static_range(false, gather_from, search);
    FETCH_ADD(past->spent_ns, os_nanoseconds() - started);
}

void strays_keep_the_living(stray_search *search) {
    FOR_EACH_STRAY (each, search) {
        cell_ref cell = space_find_object(search->space, each->target);
        if (cell.block) each->type = cell.block->type;
    }
}

void strays_keep_the_lost(stray_search *search) {
    FOR_EACH_STRAY (each, search) {
        cell_ref cell = space_find_object(search->space, each->target);
        if (cell.block && cell.block->type == each->type) each->type = NULL;
    }
}

/* A library may have been unloaded since, so a variable is read only as part of one that is there.
 */
static UNSANITIZED bool look_again(void *context, const char *module, char *start, size_t bytes) {
    (void)module;
    FOR_EACH_STRAY (each, (stray_search *)context) {
        if (each->type && (size_t)((const char *)each->variable - start) < bytes)
            each->unchanged = *(const volatile tn_word *)each->variable == (uintptr_t)each->target;
    }
    return true;
}

static bool is_news(stray_history *past, const void *variable) {
    for (size_t i = 0; i < COUNT_OF(past->named); i++) {
        if (LOAD(past->named[i]) == variable) return false;
    }
    unsigned place = FETCH_ADD(past->count, 1);
    if (place < COUNT_OF(past->named)) STORE(past->named[place], variable);
    return place < COUNT_OF(past->named);
}

void strays_report(stray_search *search) {
    if (search->found.used) os_for_each_static_range(false, look_again, search);
    os_symbols symbols = {0};
    int cancellation = cancellation_defer();
    FOR_EACH_STRAY (each, search) {
        if (!each->unchanged || !is_news(search->history, each->variable)) continue;
        char name[200];
        os_name_variable(&symbols, each->variable, name, sizeof name);
        report("verify: the global \"%s\" (at %p) is not a root, and its %s has now been freed or "
               "moved; if it is still in use, register it with TN_ADD_ROOT",
               name, (const void *)each->variable, each->type->name);
    }
    cancellation_restore(cancellation);
    os_symbols_close(&symbols);
    growing_free(&search->found);
}
