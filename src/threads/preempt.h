/* Preemption: stopping, by a signal, a thread that reaches no safepoint.
 *
 * The handler parks the thread as a poll would. The kernel has put every register on the stack,
 * below the red zone, so a conservative scan from the handler's frame sees them all; a precise
 * thread gets that scan too. The signal may land in an inline path, or while a new object is being
 * filled in without barriers, so the collector takes extra care: see `preempted` in mutator.c.
 *
 * It does nothing inside the library or an update bracket. The thread then stops on its way out.
 *
 * For a fork it leashes the thread rather than park it, since fork goes on to take malloc's locks,
 * and the thread may hold one. A leashed thread runs the program's code and the inline paths, but
 * waits for the fork before it enters the library or an update. So the child finds neither half
 * done, though it may find a store whose barrier never ran. */
#ifndef TENURE_PREEMPT_H
#define TENURE_PREEMPT_H

#include "base/base.h"

/* Bracket library code that touches a heap. They nest. */
INTERNAL void preemption_defer(void);
INTERNAL void preemption_allow(void);
INTERNAL bool preemption_is_deferred(void);
INTERNAL const unsigned *preemption_deferrals(void);

/* The same for the outermost bracket of a path that a jump out of a signal handler may leave: they
 * set the count rather than change it. Lifting only returns whether a stop is wanted. */
INTERNAL void preemption_block(void);
INTERNAL bool preemption_lift(void);
INTERNAL void preemption_unblock(void);

/* What the signal does. Between slices of long work, the library calls the second too. */
INTERNAL void preempt_on_signal(void *context);
INTERNAL void preempt_this_thread(void);

/* The same for a call that may wait long, and is no safepoint except for a thread that is polling.
 */
INTERNAL void preemption_give_way(void);

/* Bracket a fork, with every world's lock held. The first gives it a number, never zero. */
INTERNAL uint32_t leashes_begin(void);
INTERNAL void leashes_end(void);

/* Waits for the fork, if the thread is leashed. */
INTERNAL void leash_hold(void);

#endif
