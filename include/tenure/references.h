/* References of every strength, and finalizers. Include <tenure.h>, not this file.
 *
 * What is made here is an ordinary heap object: keep it reachable, and store it with tn_store. Each
 * `_new` function is a safepoint, and returns NULL if the heap is exhausted. */
#ifndef TENURE_PUBLIC_REFERENCES_H
#define TENURE_PUBLIC_REFERENCES_H

#define TN_FOREVER UINT64_MAX

typedef struct tn_ref tn_ref;
typedef struct tn_queue tn_queue;
typedef struct tn_ephemeron tn_ephemeron;
typedef struct tn_weak_map tn_weak_map;

/* ---- References and queues ------------------------------------------------------------------ */

typedef enum tn_strength {
    TN_SOFT,    /* keeps its object until memory is short */
    TN_WEAK,    /* is cleared once its object is not strongly or softly reachable */
    TN_PHANTOM, /* reads as NULL, and is queued once its object has been finalized and is gone */
} tn_strength;

/* When the collector clears the reference, it adds it to `queue`. Only a phantom one must have one.
 */
TN_API tn_ref *tn_ref_new(tn_thread *self, tn_strength strength, void *object, tn_queue *queue);
TN_API void *tn_ref_get(tn_thread *self, tn_ref *ref);

/* Whether it holds this object, or with NULL has been cleared. That does not count as a use, and a
 * phantom one answers too. */
TN_API bool tn_ref_refers_to(tn_thread *self, const tn_ref *ref, const void *object);

/* Clears it without queueing it. */
TN_API void tn_ref_clear(tn_thread *self, tn_ref *ref);

/* A strong reference, or an address outside the heap, that the reference carries for the program.
 */
TN_API void *tn_ref_value(tn_thread *self, const tn_ref *ref);
TN_API void tn_ref_set_value(tn_thread *self, tn_ref *ref, void *value);

TN_API tn_queue *tn_queue_new(tn_thread *self);

/* The reference that was queued first, or NULL. The second waits in a safe region, for up to this
 * long or TN_FOREVER, and is a safepoint. */
TN_API tn_ref *tn_queue_poll(tn_thread *self, tn_queue *queue);
TN_API tn_ref *tn_queue_wait(tn_thread *self, tn_queue *queue, uint64_t nanoseconds);

/* For an event loop: a file descriptor that is readable while the queue is not empty. Do not read
 * or close it; it is closed when the queue dies. On failure, -1 with errno set. */
TN_API int tn_queue_descriptor(tn_thread *self, tn_queue *queue);

/* The only way to read a weak field. It is written with tn_store. */
TN_API void *tn_load_weak(tn_thread *self, const void *slot);

/* ---- Ephemerons and weak maps --------------------------------------------------------------- */

/* The value is kept only while something else keeps the key. Both read as NULL once the key has
 * died, which is after its finalizer; setting the value then returns false. */
TN_API tn_ephemeron *tn_ephemeron_new(tn_thread *self, void *key, void *value);
TN_API void *tn_ephemeron_key(tn_thread *self, const tn_ephemeron *entry);
TN_API void *tn_ephemeron_value(tn_thread *self, const tn_ephemeron *entry);
TN_API bool tn_ephemeron_set_value(tn_thread *self, tn_ephemeron *entry, void *value);

/* A hash map of ephemerons, by identity. Threads that share one must take a lock to change it. */
TN_API tn_weak_map *tn_weak_map_new(tn_thread *self);
TN_API void *tn_weak_map_get(tn_thread *self, const tn_weak_map *map, const void *key);
TN_API bool tn_weak_map_remove(tn_thread *self, tn_weak_map *map, const void *key);

/* Returns false if the heap is exhausted. Safepoint. */
TN_API bool tn_weak_map_put(tn_thread *self, tn_weak_map *map, void *key, void *value);

/* Walks the whole map. */
TN_API size_t tn_weak_map_count(tn_thread *self, const tn_weak_map *map);

/* Gives the next entry, or returns false. `*position` starts at zero. Keys must not be added or
 * removed between calls. */
TN_API bool tn_weak_map_next(tn_thread *self, const tn_weak_map *map, uint64_t *position,
                             void **key, void **value);

/* ---- Finalizers ----------------------------------------------------------------------------- */

/* Runs once, after the object has become unreachable, with all that it refers to intact. It may do
 * anything, and keep the object. `self` is the finalizer thread, or the caller of
 * tn_run_finalizers. */
typedef void (*tn_finalizer_fn)(tn_thread *self, void *object, void *data);

/* Replaces any that the object has. `data` must not be a heap object, but may be a global handle.
 * On failure, says why on standard error and returns false. */
TN_API bool tn_set_finalizer(tn_thread *self, void *object, tn_finalizer_fn function, void *data);

/* Returns whether the object had a finalizer that had not started. */
TN_API bool tn_cancel_finalizer(tn_thread *self, void *object);

typedef enum tn_order { TN_ANY_ORDER, TN_NEWEST_FIRST } tn_order;

/* Runs up to `most` of the finalizers that are ready, and returns how many. If that is not the
 * limit, it also waits for those that other threads have taken. Safepoint. */
TN_API size_t tn_run_finalizers(tn_thread *self, tn_order order, size_t most);

/* For shutdown: runs every finalizer, reachable or not, newest first. Safepoint. */
TN_API size_t tn_finalize_all(tn_thread *self);

#endif
