/* Control flow that is not plain calls: fibers, jumps, and generated code. Include <tenure.h>, not
 * this file. */
#ifndef TENURE_CONTROL_H
#define TENURE_CONTROL_H

/* ---- Fibers --------------------------------------------------------------------------------- */

/* Registers a stack, without its guard pages. A fiber is a heap object that never moves, and this
 * kind is a root until it is dropped. NULL on failure. Safepoint. */
TN_API tn_fiber *tn_fiber_new(tn_thread *self, void *stack, size_t bytes);

/* The same, but it lives only while it runs or something refers to it. If it dies without being
 * dropped, `release(data)` is called under the rules for destructors, to free the stack. */
TN_API tn_fiber *tn_fiber_new_owned(tn_thread *self, void *stack, size_t bytes,
                                    void (*release)(void *data), void *data);

/* Forgets a fiber that is not running. Its stack may then be freed. */
TN_API void tn_fiber_drop(tn_thread *self, tn_fiber *fiber);

/* Runs a statement that switches stacks, such as swapcontext, and does nothing else. The fiber may
 * come back on another thread, so this assigns to `self`. Safepoint. */
#define TN_SWITCH(self, ...)                                                       \
    do {                                                                           \
        tn_heap *tn_switched_heap_ = tn_heap_of(self);                             \
        tn_fiber *tn_switched_ = tn_fiber_suspend_at(self, __builtin_dwarf_cfa()); \
        __VA_ARGS__;                                                               \
        (self) = tn_fiber_resume(tn_switched_heap_, tn_switched_);                 \
        __asm__ volatile("" ::: "memory"); /* no tail call */                      \
    } while (0)

/* A fiber's first call, which gives it its thread; and its last, just before it switches away. */
TN_API tn_thread *tn_fiber_resume(tn_heap *heap, tn_fiber *fiber);
TN_API void tn_fiber_exit(tn_thread *self);

/* The first half of TN_SWITCH. `frame` is the top of the caller's. Returns the fiber that was
 * running, or NULL for the thread's own stack. */
TN_API tn_fiber *tn_fiber_suspend_at(tn_thread *self, void *frame);

/* ---- longjmp and exceptions ----------------------------------------------------------------- */

/* Its fields are the library's. Keep it in the frame that calls setjmp. */
typedef struct tn_state {
    tn_scope scope;
    const tn_fiber *fiber;
    uint32_t updating;
    bool finalizing, walking, in_exhaustion_handler;
    uintptr_t registers[20];
} tn_state;

/* Save just before setjmp or `try`, and restore first thing after a jump back. That leaves every
 * handle scope, update, safe region, finalizer, walk and exhaustion handler that was entered in
 * between. Restoring is a safepoint. */
TN_API void tn_save_state(tn_thread *self, tn_state *state);
TN_API void tn_restore_state(tn_thread *self, const tn_state *state);

/* ---- Generated code: see docs/jit.md -------------------------------------------------------- */

typedef struct tn_offsets {
    uint32_t block_states, block_mask, watched_states, interrupted, status, updating,
        handle_top;                              /* in a thread */
    uint32_t cursor, limit, cell_size;           /* in a buffer */
    uint32_t block_shift, old_bit, handle_chunk; /* constants */
} tn_offsets;

TN_API const tn_offsets *tn_inline_offsets(void);

/* Where every thread has its buffer for such an object; zero if it is too large for one. */
TN_API size_t tn_buffer_offset(tn_type type, size_t length);

#endif
