/* Snapshots and profiles on request, and the names in them. Include <tenure.h>, not this file. */
#ifndef TENURE_INSPECT_H
#define TENURE_INSPECT_H

/* Each takes a file name as its option does, or with NULL uses the option's. On failure, says why
 * on standard error and returns false. A profile needs its option to have been set. Safepoints. */
TN_API bool tn_write_snapshot(tn_thread *self, const char *file);
TN_API bool tn_write_profile(tn_thread *self, const char *file);

/* Any of these may be NULL, or return NULL for the usual name. A name is copied before the next
 * call. */
typedef struct tn_names {
    /* These two run in a pause. They may read any object, and call only tn_type_name. */
    const char *(*object)(const void *object, tn_type type, void *data);
    const char *(*field)(const void *object, tn_type type, size_t offset, void *data);

    /* The runtime's own stack, in place of the C one: from depth 0, the innermost, until it returns
     * NULL. It runs inside an allocation, and must not reach a safepoint. */
    const char *(*frame)(tn_thread *self, size_t depth, void *data);
    void *data;
} tn_names;

TN_API void tn_set_names(tn_heap *heap, const tn_names *names);

/* In a trace or root callback: what a snapshot is to call the references that are visited next.
 * `name` is not copied. */
TN_API void tn_visit_as(tn_visitor *visitor, const char *name);

#endif
