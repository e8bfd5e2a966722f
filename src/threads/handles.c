#include "threads/handles.h"

static handle_chunk *current_chunk(const mutator *self) {
    uintptr_t top = (uintptr_t)self->visible.handles.top;
    return top ? (handle_chunk *)((top - 1) / TN_HANDLE_CHUNK * TN_HANDLE_CHUNK) : NULL;
}

bool handles_grow(mutator *self) {
    handle_chunk *full = current_chunk(self);
    handle_chunk **link = full ? &full->next : &self->handle_chunks;
    if (!*link) {
        const pool *memory = &mutator_space(self)->pool;
        if (LOAD(memory->ledger.bytes) > LOAD(memory->limit) / 4 * 3) return false;
        *link = aligned_alloc(TN_HANDLE_CHUNK, sizeof(handle_chunk));
        if (!*link) return false;
        (*link)->next = NULL;
        ledger_charge(&mutator_space(self)->pool.ledger, sizeof(handle_chunk));
    }
    self->visible.handles.top = (*link)->handles;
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

static void free_chunks(mutator *self, handle_chunk **link) {
    while (*link) {
        handle_chunk *dead = *link;
        *link = dead->next;
        ledger_free(&mutator_space(self)->pool.ledger, dead, sizeof *dead);
    }
}

void handles_trim(mutator *self) {
    const handle_chunk *current = current_chunk(self);
    handle_chunk *spare = current ? current->next : self->handle_chunks;
    if (spare) free_chunks(self, &spare->next);
}

void handles_destroy(mutator *self) { free_chunks(self, &self->handle_chunks); }
