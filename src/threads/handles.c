#include "threads/handles.h"

static handle_chunk *current_chunk(const mutator *self) {
    tn_handle *limit = self->visible.handles.limit;
    return limit ? (handle_chunk *)(limit - HANDLES_PER_CHUNK) : NULL;
}

bool handles_grow(mutator *self) {
    handle_chunk *full = current_chunk(self);
    handle_chunk **link = full ? &full->next : &self->handle_chunks;
    if (!*link) *link = ledger_allocate(&mutator_space(self)->pool.ledger, sizeof(handle_chunk));
    if (!*link) return false;
    self->visible.handles = (tn_scope){(*link)->handles, (*link)->handles + HANDLES_PER_CHUNK};
    return true;
}

handle_chunk *handles_next(const mutator *self, const handle_chunk *chunk, size_t *count) {
    const handle_chunk *current = current_chunk(self);
    if (chunk == current) return NULL;
    handle_chunk *next = chunk ? chunk->next : self->handle_chunks;
    *count =
        next == current ? (size_t)(self->visible.handles.top - next->handles) : HANDLES_PER_CHUNK;
    return next;
}

void handles_destroy(mutator *self) {
    while (self->handle_chunks) {
        handle_chunk *dead = self->handle_chunks;
        self->handle_chunks = dead->next;
        ledger_free(&mutator_space(self)->pool.ledger, dead, sizeof *dead);
    }
}
