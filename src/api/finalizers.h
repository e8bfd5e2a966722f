/* Running finalizers, on the finalizer thread or on one that asks. */
#ifndef TENURE_API_FINALIZERS_H
#define TENURE_API_FINALIZERS_H

#include "cycle/heap.h"

/* Waits for the finalizer thread, if there is one, to finish its batch and leave. The caller is not
 * attached. */
INTERNAL void finalizer_thread_dismiss(tn_heap *heap);

#endif
