/* Global handles. Each is a slot in a page, and a page is an ordinary heap object that is too big
 * to be moved. So the barrier covers them: a scavenge looks only at those that changed, however
 * many there are, and they count towards the limit. */
#ifndef TENURE_GLOBALS_H
#define TENURE_GLOBALS_H

#include "cycle/heap.h"

/* Returns false, with a report, if there is no memory. */
INTERNAL bool globals_init(tn_heap *heap);

#endif
