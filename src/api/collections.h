#ifndef TENURE_COLLECTIONS_H
#define TENURE_COLLECTIONS_H

#include "cycle/heap.h"

/* Subscribes the listener that calls the program's callback. */
INTERNAL void watcher_init(tn_heap *heap);

#endif
