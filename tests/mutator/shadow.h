/* The shadow of a graph: it lives in malloc memory and names objects by number, so it knows nothing
 * of addresses. It works out what should become of each object, in the plainest way. */
#ifndef TEST_SHADOW_H
#define TEST_SHADOW_H

#include "shapes.h"

/* How strongly an object can be reached. */
typedef enum { REACH_NONE, REACH_WEAKLY, REACH_FROM_FINALIZER, REACH_STRONGLY } reach;

typedef struct shadow {
    uint32_t *targets; /* by number; zero for none. NULL once nothing can reach the object */
    size_t slots;
    shape kind;
    uint32_t hash; /* zero if it was never asked */
    bool finalizable, has_queue, queued;
    bool was_spared; /* when something was resurrected, perhaps with it */
    bool walked;
    uintptr_t home; /* of one that is immovable, hidden */
    const outside_slots *outside;
    reach reach;
    const Object *seen_at; /* during a check */
} shadow;

/* Sets the `reach` of shadows 1 to `last`, and frees the targets of those that have none. */
void shadows_judge(shadow *shadows, uint32_t last, const uint32_t *root_ids, size_t root_count);

/* For a slot that is not empty: whether a full collection must clear it, and whether any may have.
 */
bool shadow_slot_is_doomed(const shadow *shadows, const shadow *holder, size_t slot);

bool shadow_slot_may_be_clear(const shadow *shadows, const shadow *holder, size_t slot);

#endif
