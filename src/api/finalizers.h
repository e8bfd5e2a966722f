/* The finalizer thread. The first finalizer starts it; and if it has left, the next pause. */
#ifndef TENURE_API_FINALIZERS_H
#define TENURE_API_FINALIZERS_H

#include "cycle/heap.h"

INTERNAL void finalizer_thread_init(tn_heap *heap);

/* Returns whether it is running. */
INTERNAL bool finalizer_thread_start(tn_heap *heap);

/* Waits for it to finish its batch and leave. It does not start again until it is forgotten. */
INTERNAL void finalizer_thread_dismiss(tn_heap *heap);
INTERNAL void finalizer_thread_forget(tn_heap *heap);

#endif
