/* Java's threads, each on one of the system's, and the ways in which they wait.
 *
 * A Thread's record is never freed, only used again, so one thread may raise another's alarms just
 * as it ends. */
#include "code/code.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

/* A frame here is about twice the size of a compiled one in HotSpot, so -Xss is doubled. The C
 * stack is for calls that go through C, as reflection and class loading do. */
#define C_STACK (8 * MIB)
#define C_STACK_RESERVE (256 * KIB)
enum { STACK_FACTOR = 2 };

/* Thread.threadStatus. */
enum {
    TERMINATED = 0x2,
    RUNNABLE = 0x5,
    BLOCKED = 0x401,
    WAITING = 0x191,
    TIMED_WAITING = 0x1a1,
    SLEEPING = 0xe1
};

_Thread_local Thread *this_thread;

static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static Thread *running, *spare;
static uint32_t user_threads; /* that are not daemons */

static Object *object_of(const Thread *t) {
    return t->object ? tn_global_get(t->gc, t->object) : NULL;
}
static Thread *thread_in(Object *object) {
    return object ? ACQUIRE(FIELD(Thread *, object, "eetop")) : NULL;
}

static void set_status(const Thread *t, int32_t status) {
    if (t->object) RELEASE(FIELD(int32_t, object_of(t), "threadStatus"), status);
}

/* ---- Starting and ending ---- */

static void move_record(Thread *record, Thread **from, Thread **to) {
    while (*from != record) from = &(*from)->next;
    *from = record->next;
    record->next = *to;
    *to = record;
}

static Thread *new_record(void) {
    pthread_mutex_lock(&threads_lock);
    if (!spare) spare = calloc(1, sizeof *spare);
    Thread *record = spare;
    if (record) move_record(record, &spare, &running);
    pthread_mutex_unlock(&threads_lock);
    return record;
}

static void retire_record(tn_thread *self, Thread *record) {
    pthread_mutex_lock(&threads_lock);
    tn_global *object = record->object;
    record->object = NULL;
    move_record(record, &running, &spare);
    pthread_mutex_unlock(&threads_lock);
    if (object) tn_global_free(self, object);
}

static void count_out(const Thread *t) {
    if (!t->daemon && __atomic_sub_fetch(&user_threads, 1, __ATOMIC_ACQ_REL) == 0)
        tn_wake(&user_threads, 1);
}

static void link_to_object(Thread *record, tn_global *global, Object *object) {
    record->daemon = FIELD(bool, object, "daemon");
    if (!record->daemon) __atomic_add_fetch(&user_threads, 1, __ATOMIC_ACQ_REL);
    tn_alarm_clear(&record->permit);
    RELEASE(record->object, global);
    RELEASE(FIELD(int32_t, object, "threadStatus"), RUNNABLE);
    RELEASE(FIELD(Thread *, object, "eetop"), record);
}

void adopt_thread_object(Thread *t, Object *object) {
    tn_global *global = allocated(t, tn_global_new(t->gc, object));
    link_to_object(t, global, tn_global_get(t->gc, global));
}

static void call_thread_method(Thread *t, const char *name, const char *descriptor,
                               Object *argument) {
    Method *method = find_method((Class *)tn_loader_find(t->gc, vm.boot_loader, "java/lang/Thread"),
                                 name, descriptor);
    if (!try_method(t, method, WITH(keep(t, object_of(t)), keep(t, argument)), &(Value){0}))
        take_exception(t);
}

void end_java_thread(Thread *t) {
    tn_locals_free(t->stack, NULL);
    if (t->exception)
        call_thread_method(t, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V",
                           take_exception(t));
    call_thread_method(t, "exit", "()V", NULL);
    tn_monitor_exit_all(t->gc, vm.monitors);
    tn_monitor_enter(t->gc, vm.monitors, object_of(t));
    set_status(t, TERMINATED);
    RELEASE(FIELD(Thread *, object_of(t), "eetop"), NULL);
    tn_monitor_notify(t->gc, vm.monitors, object_of(t), true);
    tn_monitor_exit(t->gc, vm.monitors, object_of(t));
    count_out(t);
}

void wait_for_other_threads(Thread *t) {
    for (uint32_t seen; (seen = ACQUIRE(user_threads));)
        tn_wait(t->gc, &user_threads, seen, TN_FOREVER);
}

/* The bottom frame has no method, and is there for local handles. */
static void attach(Thread *t) {
    t->stack = NULL;
    this_thread = t;
    t->c_stack_limit =
        (const char *)((uintptr_t)__builtin_frame_address(0) - C_STACK + C_STACK_RESERVE);
    t->gc = tn_attach_precise(vm.heap);
    t->stack = t->gc ? tn_stack_new(t->gc, STACK_FACTOR * t->stack_size, map_of_frame) : NULL;
    if (!t->stack || !tn_frame_push(t->stack, NULL, NULL, 0, 0) ||
        !(t->exception_root = TN_ADD_ROOT(vm.heap, t->exception)))
        die("no memory for a thread with a stack of %zu bytes", t->stack_size);
}

static bool start_system_thread(void *(*body)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, C_STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool started = pthread_create(&(pthread_t){0}, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static void call_run(Thread *t, void *unused) {
    (void)unused;
    call_virtual(t, "java/lang/Thread", "run", "()V", WITH(keep(t, object_of(t))));
}

static void *run_java_thread(void *record) {
    Thread *t = record;
    attach(t);
    attempt(t, t->body, NULL);
    end_java_thread(t);
    free_scratch_since(t, NULL);
    this_thread = NULL;
    tn_stack_free(t->stack);
    tn_remove_root(vm.heap, t->exception_root);
    tn_thread *self = t->gc;
    retire_record(self, t);
    tn_detach(self);
    return NULL;
}

Thread *attach_main_thread(void) {
    Thread *t = new_record();
    if (!t) die("out of memory");
    t->stack_size = vm.settings.stack_size;
    attach(t);
    return t;
}

void run_main_thread(void *(*body)(void *unused)) {
    if (!start_system_thread(body, NULL)) die("cannot start the main thread");
    for (;;) pause();
}

void start_java_thread(Thread *t, const Value *object, void (*body)(Thread *t, void *unused)) {
    int64_t size = FIELD(int64_t, object->object, "stackSize");
    tn_global *global = allocated(t, tn_global_new(t->gc, object->object));
    Thread *record = new_record();
    if (record) {
        record->stack_size = size <= 0                     ? vm.settings.stack_size
                             : size < (int64_t)LEAST_STACK ? LEAST_STACK
                             : size > (int64_t)MOST_STACK  ? MOST_STACK
                                                           : (size_t)size;
        record->body = body;
        link_to_object(record, global, object->object);
        if (start_system_thread(run_java_thread, record)) return;
        FIELD(int32_t, object->object, "threadStatus") = 0;
        FIELD(Thread *, object->object, "eetop") = NULL;
        count_out(record);
    }
    record ? retire_record(t->gc, record) : tn_global_free(t->gc, global);
    throw_new(t, "OutOfMemoryError",
              "unable to create native thread: possibly out of memory or process/resource limits "
              "reached");
}

NATIVE(Thread, start0) {
    start_java_thread(t, &args[0], call_run);
    return NOTHING;
}

NATIVE(Thread, currentThread) { return of_object(object_of(t)); }

/* Returns how many there are, which may be more than fit. */
static int64_t list_threads(Thread *t, Array *into) {
    int64_t count = 0;
    pthread_mutex_lock(&threads_lock);
    for (const Thread *each = running; each; each = each->next) {
        Object *object = ACQUIRE(each->object) ? tn_global_get(t->gc, each->object) : NULL;
        if (thread_in(object) && count++ < into->length) SET_ELEMENT(t, into, count - 1, object);
    }
    pthread_mutex_unlock(&threads_lock);
    return count;
}

NATIVE(Thread, getThreads) {
    for (int64_t count = 0;;) {
        Array *all = new_array_of(t, "java/lang/Thread", count);
        if ((count = list_threads(t, all)) == all->length) return of_object(all);
    }
}

/* Other threads' stacks are not shown. */
NATIVE(Thread, dumpThreads) {
    const Value *all =
        keep(t, new_array_of(t, "[Ljava/lang/StackTraceElement;", args[0].array->length));
    for (int64_t i = 0; i < all->array->length; i++)
        SET_ELEMENT(t, all->array, i, new_array(t, all->array->class->element, 0));
    return *all;
}

EMPTY_NATIVE(Thread, setPriority0)
EMPTY_NATIVE(Thread, setNativeName)
EMPTY_NATIVE(Thread, clearInterruptEvent)

/* ---- Monitors ---- */

void enter_monitor(Thread *t, Object *object) {
    if (LIKELY(tn_monitor_try_enter(t->gc, vm.monitors, object))) return;
    set_status(t, BLOCKED);
    bool entered = tn_monitor_enter(t->gc, vm.monitors, object);
    set_status(t, RUNNABLE);
    if (!entered) allocated(t, NULL);
}

static Value expect_owner(Thread *t, bool owned) {
    if (!owned) throw_new(t, "IllegalMonitorStateException", "current thread is not owner");
    return NOTHING;
}

void exit_monitor(Thread *t, Object *object) {
    expect_owner(t, tn_monitor_exit(t->gc, vm.monitors, object));
}

NATIVE(Object, notify) {
    return expect_owner(t, tn_monitor_notify(t->gc, vm.monitors, args[0].object, false));
}
NATIVE(Object, notifyAll) {
    return expect_owner(t, tn_monitor_notify(t->gc, vm.monitors, args[0].object, true));
}
NATIVE(Thread, holdsLock) {
    return of_integer(tn_monitor_is_held(t->gc, vm.monitors, non_null(t, args[0].object)));
}

/* ---- Waiting. Thread.interrupt sets the flag, and then raises the alarms. ---- */

static bool *interrupted_flag(const Thread *t) { return &FIELD(bool, object_of(t), "interrupted"); }

static void throw_if_interrupted(Thread *t, const char *message) {
    tn_alarm_clear(&t->interruption);
    if (!__atomic_exchange_n(interrupted_flag(t), false, __ATOMIC_SEQ_CST)) return;
    message ? throw_new(t, "InterruptedException", "%s", message)
            : throw_new(t, "InterruptedException", NULL);
}

static uint64_t in_nanoseconds(Thread *t, int64_t milliseconds) {
    if (milliseconds < 0) throw_new(t, "IllegalArgumentException", "timeout value is negative");
    return milliseconds > INT64_MAX / 1000000 ? TN_FOREVER
                                              : TN_MILLISECONDS((uint64_t)milliseconds);
}

NATIVE(Object, wait) {
    uint64_t limit = in_nanoseconds(t, args[1].integer);
    expect_owner(t, tn_monitor_is_held(t->gc, vm.monitors, args[0].object));
    throw_if_interrupted(t, NULL);
    set_status(t, limit ? TIMED_WAITING : WAITING);
    tn_waking woken = tn_monitor_wait(t->gc, vm.monitors, args[0].object,
                                      limit ? limit : TN_FOREVER, &t->interruption);
    set_status(t, RUNNABLE);
    if (woken != TN_NOTIFIED) throw_if_interrupted(t, NULL);
    return NOTHING;
}

NATIVE(Thread, sleep) {
    uint64_t length = in_nanoseconds(t, args[0].integer),
             started = (uint64_t)nanoseconds_on(CLOCK_MONOTONIC);
    for (uint64_t slept = 0; throw_if_interrupted(t, "sleep interrupted"), slept < length;
         slept = (uint64_t)nanoseconds_on(CLOCK_MONOTONIC) - started) {
        set_status(t, SLEEPING);
        tn_alarm_wait(t->gc, &t->interruption, length - slept);
        set_status(t, RUNNABLE);
    }
    return NOTHING;
}

NATIVE(Thread, yield) {
    TN_BLOCKING(t->gc, sched_yield());
    return NOTHING;
}

NATIVE(Thread, interrupt0) {
    Thread *other = thread_in(args[0].object);
    if (other) tn_alarm_raise(&other->interruption);
    if (other) tn_alarm_raise(&other->permit);
    return NOTHING;
}

NATIVE(Unsafe, park) {
    bool absolute = args[1].integer, forever = !absolute && !args[2].integer;
    int64_t time =
        absolute ? args[2].integer - nanoseconds_on(CLOCK_REALTIME) / 1000000 : args[2].integer;
    if (tn_alarm_clear(&t->permit) || ACQUIRE(*interrupted_flag(t)) || (time <= 0 && !forever))
        return NOTHING;
    set_status(t, forever ? WAITING : TIMED_WAITING);
    tn_alarm_wait(t->gc, &t->permit,
                  forever    ? TN_FOREVER
                  : absolute ? in_nanoseconds(t, time)
                             : (uint64_t)time);
    tn_alarm_clear(&t->permit);
    set_status(t, RUNNABLE);
    return NOTHING;
}

NATIVE(Unsafe, unpark) {
    Thread *other = thread_in(args[1].object);
    if (other) tn_alarm_raise(&other->permit);
    return NOTHING;
}
