/* Entry points for leaving the library's brackets and callbacks by longjmp or an exception. */
#include "cycle/heap.h"
#include "threads/safepoint.h"

#include <string.h>

/* The registers were pushed first, so they come last. */
static void keep_last_words(void *registers, const void *start, const void *end) {
    size_t bytes = (size_t)((const char *)end - (const char *)start),
           room = sizeof((tn_state){0}.registers);
    if (!bytes) return;
    memmove((char *)registers + bytes, registers, room - bytes);
    memcpy(registers, start, bytes);
}

/* After a jump out of a safe region, the thread runs for a moment while it counts as stopped, and
 * overwrites the frames where the catcher's registers were kept. This copy of them stands still. */
static NOINLINE void save_state_below(tn_thread *self, tn_state *state, const char *frame) {
    __builtin_unwind_init();
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, "tn_save_state");
    const tn_fiber *stack = mutator_stack(thread);
    *state = (tn_state){.scope = self->handles,
                        .fiber = thread->fiber,
                        .updating = self->updating,
                        .finalizing = thread->finalizing == stack,
                        .walking = thread->walking == stack,
                        .in_exhaustion_handler = thread->in_exhaustion_handler == stack};
    if (thread->precise) return;
    preemption_defer();
    saved_capture(&thread->saved, mutator_space(thread), frame);
    stack_for_each_range(NULL, NULL, &thread->saved, keep_last_words, state->registers);
    thread->saved.count = 0;
    preemption_allow();
}

/* A frame of its own, since a function cannot find the top of the registers that it has saved. */
NOINLINE void tn_save_state(tn_thread *self, tn_state *state) {
    save_state_below(self, state, __builtin_dwarf_cfa());
    tn_keep_alive(state); /* no tail call */
}

void tn_restore_state(tn_thread *self, const tn_state *state) {
    mutator *thread = mutator_of(self);
    if (thread->safe_frame) safe_region_leave(thread, thread->safe_frame);
    mutator_expect_running(thread, "a jump or an exception");
    if (thread->in_destructor) FATAL("a jump or an exception out of a destructor");
    if (thread->fiber != state->fiber)
        FATAL("tn_restore_state of a state that was saved on another stack");

    tn_scope_close(self, state->scope);
    const tn_fiber *stack = mutator_stack(thread);
    if (thread->in_exhaustion_handler == stack && !state->in_exhaustion_handler)
        thread->in_exhaustion_handler = NULL;
    if (thread->finalizing == stack && !state->finalizing) mutator_end_batch(thread);
    if (thread->walking == stack && !state->walking) {
        thread->walking = NULL;
        tn_enable_collection(self);
    }
    TN_SET_(self->updating, state->updating + 1);
    tn_end_update(self);
}
