/* Safepoints: how threads stop for a pause, and how they go on.
 *
 * The whole handshake is two bits in each mutator's status word. The collector sets REQUESTED and
 * waits for STOPPED. A thread sets STOPPED when it likes, and may clear it only while REQUESTED is
 * clear. Both sides use read-modify-writes on that one word, so neither can miss the other.
 *
 * A thread that waits for one heap counts as stopped in every heap that it is attached to.
 * Otherwise two threads, each collecting its own heap, could wait for each other. */
#ifndef TENURE_SAFEPOINT_H
#define TENURE_SAFEPOINT_H

#include "threads/mutator.h"

/* Runs `action`, if not NULL, with the calling thread stopped and its registers on its stack.
 * Returns when no heap of the thread's is pausing. Whatever waits for a world's lock runs in this.
 */
INTERNAL void run_stopped(void (*action)(void *), void *argument);

/* Whether any heap of the calling thread's is waiting for it; and a poll, which stops if so. */
INTERNAL bool pause_is_waiting(void);
INTERNAL void safepoint_poll(void);

/* `frame` is the top of the frame of the function that is making the call. */
INTERNAL void safe_region_enter(mutator *self, char *frame);
INTERNAL void safe_region_leave(mutator *self, const char *frame);

/* Gives the threads that the last pause stopped until the deadline to wake, so that one pause after
 * another cannot starve them. A safepoint. */
INTERNAL void world_let_others_run(const world *threads, uint64_t deadline);

/* The caller is stopped, and holds the world's lock. Stopping returns how many were preempted. */
INTERNAL unsigned world_stop(world *threads);
INTERNAL void world_resume(world *threads);

/* The first half of that. For a fork, it leaves some threads running on the leash. */
INTERNAL void world_clear_the_way(world *threads);

/* Whether each thread has stopped, or sleeps where the signal can stop it with no harm to its call.
 */
INTERNAL bool world_can_stop_unnoticed(world *threads);

/* The same for a caller that goes on running. */
INTERNAL void world_stop_others(mutator *self);

/* Stops one thread until further notice, or lets it go on. The caller holds the world's lock, and
 * if it names itself, polls once it has let go of that. */
INTERNAL void mutator_set_suspended(mutator *other, bool suspended);

#endif
