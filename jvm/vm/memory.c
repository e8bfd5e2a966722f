/* The heap and its limits, and the memory that C code works with. */
#include "classes/class.h"

#include <stdarg.h>
#include <stdio.h>

/* A program expects to have all of -Xmx for its objects. So the heap's limit is that, with what the
 * classes take that can never be unloaded, and with a margin for part-filled blocks and the
 * collector's tables. The margin grows if the heap is exhausted before the program has had its
 * share.
 *
 * A program that has filled the heap may still have to load classes and translate methods to
 * recover. Those can draw on a reserve. */
#define FIRST_MARGIN (6 * MIB)
#define MOST_MARGIN (32 * MIB)
#define RESERVE (4 * MIB)
#define LIMIT_STEP MIB
#define MOST_ADDED (1024 * MIB)

static _Thread_local bool in_method_area;
static size_t permanent_bytes, reserve_taken, program_limit, margin = FIRST_MARGIN;
static bool limit_is_ours; /* and not the default, or that of TENURE_OPTIONS */

static bool adjust_limit(tn_thread *self) {
    size_t classes = (ACQUIRE(permanent_bytes) / LIMIT_STEP + 1) * LIMIT_STEP;
    size_t added = ACQUIRE(margin) + classes + classes / 4 + ACQUIRE(reserve_taken);
    return limit_is_ours && added <= MOST_ADDED && tn_set_max_heap(self, program_limit + added);
}

static bool raise_limit(tn_thread *self, size_t bytes, void *unused) {
    (void)unused;
    bool is_short =
        tn_heap_stats(vm.heap).live_bytes + bytes < ACQUIRE(permanent_bytes) + program_limit;
    size_t *raised = is_short && ACQUIRE(margin) < MOST_MARGIN            ? &margin
                     : in_method_area && ACQUIRE(reserve_taken) < RESERVE ? &reserve_taken
                                                                          : NULL;
    if (raised) __atomic_add_fetch(raised, LIMIT_STEP, __ATOMIC_ACQ_REL);
    return raised && adjust_limit(self);
}

/* Once the program has let go of enough. */
static void restore_reserve(Thread *t) {
    tn_stats now = tn_heap_stats(vm.heap);
    if (!ACQUIRE(reserve_taken) || now.used_bytes + 2 * RESERVE > now.max_heap) return;
    RELEASE(reserve_taken, 0);
    adjust_limit(t->gc);
}

static void count_if_permanent(Thread *t, const Class *owner, size_t bytes) {
    if (owner->kit.loader != vm.boot_loader && owner->kit.loader != vm.app_loader) return;
    size_t total = __atomic_add_fetch(&permanent_bytes, bytes, __ATOMIC_ACQ_REL);
    if (total == bytes || total / LIMIT_STEP != (total - bytes) / LIMIT_STEP) adjust_limit(t->gc);
}

void memory_start(void) {
    const Settings *settings = &vm.settings;
    vm.heap = tn_heap_create(
        &(tn_options){.max_heap = settings->max_heap ? settings->max_heap + MOST_ADDED : 0,
                      .pause_goal = settings->pause_goal,
                      .log = settings->verbose_gc});
    if (!vm.heap || !(vm.monitors = tn_monitors_new(vm.heap)) ||
        !tn_add_roots(vm.heap, "the VM's own", &vm.roots, sizeof vm.roots / sizeof(void *),
                      tn_reference_type(vm.heap)))
        die("cannot make the heap");
    program_limit = tn_heap_stats(vm.heap).max_heap;
    limit_is_ours = settings->max_heap && program_limit == settings->max_heap + MOST_ADDED;
    if (limit_is_ours) program_limit = settings->max_heap;
    tn_on_exhaustion(vm.heap, raise_limit, NULL);
}

void collect_on_request(Thread *t) {
    tn_collect(t->gc);
    restore_reserve(t);
}

/* ---- Objects ---- */

void *allocated(Thread *t, void *made) {
    if (LIKELY(made)) return made;
    if (!vm.roots.heap_error) die("the heap is too small for the JDK to start");
    throw_object(t, vm.roots.heap_error);
}

Object *new_object(Thread *t, Class *class) {
    return allocated(t, tn_instance_new(t->gc, &class->kit));
}

/* The margin might have room for it, but a program counts on such an array failing. */
static bool exceeds_limit(const Class *array_class, size_t length) {
    return length * sizeof(Value) >= program_limit &&
           length * size_of_type(array_class->element->type) >= program_limit;
}

Array *new_array(Thread *t, Class *array_class, int64_t length) {
    if (UNLIKELY((uint64_t)length > INT32_MAX - 2)) {
        if (length < 0) throw_new(t, "NegativeArraySizeException", "%ld", length);
        throw_new(t, "OutOfMemoryError", "Requested array size exceeds VM limit");
    }
    if (UNLIKELY(exceeds_limit(array_class, (size_t)length))) allocated(t, NULL);
    Array *array = allocated(t, tn_instance_new_array(t->gc, &array_class->kit, (size_t)length));
    array->length = length;
    return array;
}

Array *new_bytes(Thread *t, const void *bytes, size_t count) {
    Array *array = new_array(t, vm.byte_array, (int64_t)count);
    memcpy(array->data, bytes, count);
    return array;
}

Array *new_multi_array(Thread *t, Class *array_class, const int64_t *lengths, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (lengths[i] < 0) return new_array(t, array_class, lengths[i]);
    }
    Scope scope = scope_open(t);
    const Value *outer = keep(t, new_array(t, array_class, *lengths));
    for (int64_t i = 0; count > 1 && i < *lengths; i++)
        SET_ELEMENT(t, outer->array, i,
                    new_multi_array(t, array_class->element, lengths + 1, count - 1));
    Array *made = outer->array;
    scope_close(t, scope);
    return made;
}

/* ---- The method area ---- */

uint64_t enter_method_area(void) {
    in_method_area = true;
    return tn_area_stats_of(vm.roots.area).refusals;
}

void *leave_method_area(Thread *t, uint64_t entered, void *made) {
    in_method_area = false;
    if (made || tn_area_stats_of(vm.roots.area).refusals == entered) return allocated(t, made);
    if (!vm.roots.method_area_error) die("the method area is too small for the JDK to start");
    throw_object(t, vm.roots.method_area_error);
}

void *class_memory(Thread *t, Class *owner, size_t count, size_t size) {
    static uint64_t nothing;
    count_if_permanent(t, owner, count * size);
    return count ? IN_METHOD_AREA(t, tn_class_allocate(t->gc, &owner->kit, count * size))
                 : &nothing;
}

/* ---- Handles and scratch memory ---- */

typedef struct Scratch {
    struct Scratch *previous;
    char bytes[];
} Scratch;

Value *keep(Thread *t, void *object) {
    tn_handle *handle = tn_local_new(t->stack, object);
    if (UNLIKELY(!handle)) throw_stack_overflow(t);
    return (Value *)handle;
}

void *scratch(Thread *t, size_t count, size_t size) {
    Scratch *made = allocated(t, calloc(1, sizeof *made + count * size));
    made->previous = t->scratch;
    t->scratch = made;
    return made->bytes;
}

char *scratch_formatted(Thread *t, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = scratch(t, size, 1);
    (void)vsnprintf(text, size, format, arguments);
    return text;
}

char *scratch_text(Thread *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = scratch_formatted(t, format, arguments);
    va_end(arguments);
    return text;
}

void free_scratch_since(Thread *t, const Scratch *mark) {
    for (Scratch *each; (each = t->scratch) != mark; free(each)) t->scratch = each->previous;
}

void scope_close(Thread *t, Scope scope) {
    tn_locals_free(t->stack, (tn_handle *)(void *)scope.handles);
    free_scratch_since(t, scope.scratch);
}

/* ---- Runtime's figures ---- */

NATIVE(Runtime, maxMemory) { return of_integer((int64_t)program_limit); }
BIND_NATIVE(Runtime, totalMemory, Runtime_maxMemory)

NATIVE(Runtime, freeMemory) {
    int64_t limit = (int64_t)program_limit,
            used = (int64_t)(tn_heap_stats(vm.heap).object_bytes - ACQUIRE(permanent_bytes));
    return of_integer(used < 0 ? limit : used > limit ? 0 : limit - used);
}
