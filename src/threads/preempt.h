/* Preemption: stopping, by a signal, a thread that reaches no safepoint.
 *
 * The handler parks the thread as a poll would. The kernel has put every register on the stack,
 * below the red zone, so a conservative scan from the handler's frame sees them all; a precise
 * thread gets that scan too. The signal may land in an inline path, or while a new object is being
 * filled in without barriers, so the collector takes extra care: see `preempted` in mutator.c.
 *
 * It does nothing inside the library or an update bracket. The thread then stops on its way out. */
#ifndef TENURE_PREEMPT_H
#define TENURE_PREEMPT_H

#include "base/base.h"

/* Bracket library code that touches a heap. They nest. */
INTERNAL void preemption_defer(void);
INTERNAL void preemption_allow(void);
INTERNAL bool preemption_is_deferred(void);

/* The same for the outermost bracket of a path that a jump out of a signal handler may leave: they
 * set the count rather than change it. Lifting only returns whether a stop is wanted. */
INTERNAL void preemption_block(void);
INTERNAL bool preemption_lift(void);
INTERNAL void preemption_unblock(void);

/* What the signal does. Between slices of long work, the library calls it too. */
INTERNAL void preempt_this_thread(void);

#endif
