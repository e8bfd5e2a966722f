/* Signals that Java handles, which by default are those that end the program and run its shutdown
 * hooks. The C handler only wakes a thread, which calls Signal.dispatch. */
#include "classes/class.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>

/* Signal.handle0's names for handlers. */
enum { REFUSED = -1, DEFAULT_HANDLER, IGNORING_HANDLER, JAVA_HANDLER };

static const struct {
    const char *name;
    int number;
} handled[] = {{"HUP", SIGHUP}, {"INT", SIGINT}, {"TERM", SIGTERM}};

static sem_t arrived;
static uint32_t pending; /* a bit for each signal */

static void note_signal(int number) {
    int saved = errno;
    __atomic_fetch_or(&pending, UINT32_C(1) << number, __ATOMIC_ACQ_REL);
    sem_post(&arrived);
    errno = saved;
}

static void dispatch(Thread *t, void *number) {
    call_static(t, "jdk/internal/misc/Signal", "dispatch", "(I)V", WITH(INTEGER(*(int *)number)));
}

static void dispatch_signals(Thread *t, void *unused) {
    (void)unused;
    for (;;) {
        TN_BLOCKING(t->gc, sem_wait(&arrived));
        for (uint32_t rest = __atomic_exchange_n(&pending, 0, __ATOMIC_ACQ_REL); rest;
             rest &= rest - 1) {
            if (!attempt(t, dispatch, &(int){__builtin_ctz(rest)})) take_exception(t);
            tn_locals_free(t->stack, NULL);
        }
    }
}

void signals_start(Thread *t, const Value *group) {
    sem_init(&arrived, 0, 0);
    const Value *thread =
        keep(t, construct(t, "java/lang/Thread", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
                          WITH(group, keep(t, new_string(t, "Signal Dispatcher")))));
    FIELD(bool, thread->object, "daemon") = true;
    start_java_thread(t, thread, dispatch_signals);
}

NATIVE(Signal, findSignal0) {
    const char *name = name_in(t, args[0].object);
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        if (same_text(name, handled[i].name)) return of_integer(handled[i].number);
    }
    return of_integer(-1);
}

/* One that the program was started to ignore, as by nohup, stays ignored. */
NATIVE(Signal, handle0) {
    int number = (int)args[0].integer;
    int64_t wanted = args[1].integer;
    struct sigaction before, now = {.sa_handler = wanted == JAVA_HANDLER       ? note_signal
                                                  : wanted == IGNORING_HANDLER ? SIG_IGN
                                                                               : SIG_DFL,
                                    .sa_flags = SA_RESTART};
    if (sigaction(number, NULL, &before)) return of_integer(REFUSED);
    if (before.sa_handler == SIG_IGN) return of_integer(IGNORING_HANDLER);
    sigaction(number, &now, NULL);
    return of_integer(before.sa_handler == note_signal ? JAVA_HANDLER : DEFAULT_HANDLER);
}
