/* A marking cycle: its start, its pace, the help that threads give it, and its close. */
#ifndef TENURE_MARKING_H
#define TENURE_MARKING_H

#include "cycle/pause.h"

/* These need the space's lock. `extra` is the size of an object that is about to be allocated. */
INTERNAL bool marking_is_due(const tn_heap *heap, size_t extra);

/* How the cycle is keeping up; and that, made keener where the program must do the work itself. */
INTERNAL pace_state marking_progress(const tn_heap *heap);
INTERNAL pace_state marking_pace(const tn_heap *heap);

/* Whether all that is left of the cycle needs a pause, and one may be had. */
INTERNAL bool marking_wants_pause(const tn_heap *heap);

/* As mark_concurrently, on a thread that is attached, and holds no lock. */
INTERNAL size_t marking_assist(mutator *self, uint64_t deadline, size_t most);

/* In a pause, after the young collection. Closing returns false if the deadline came first. */
INTERNAL void marking_start(pause_state *now, bool may_compact);
INTERNAL bool marking_try_to_close(pause_state *now, uint64_t deadline);

/* Hands the young generation over untraced, whether or not marking is under way. */
INTERNAL void marking_hand_over(pause_state *now);

/* Steps 3 and 4 of a pause that keeps to the goal. */
INTERNAL void marking_in_pause(pause_state *now);

#endif
