#include "threads/handles.h"

static handle_chunk *current_chunk(handle_stack handles) {
    uintptr_t top = (uintptr_t)handles.top;
    return top ? (handle_chunk *)((top - 1) / TN_HANDLE_CHUNK * TN_HANDLE_CHUNK) : NULL;
}

bool handles_grow(handle_stack *handles, pool *memory) {
    handle_chunk *full = current_chunk(*handles);
    handle_chunk **link = full ? &full->next : &handles->chunks;
    if (!*link) {
        if (LOAD(memory->ledger.bytes) > LOAD(memory->limit) / 4 * 3) return false;
        *link = aligned_alloc(TN_HANDLE_CHUNK, sizeof(handle_chunk));
        if (!*link) return false;
        (*link)->next = NULL;
        ledger_charge(&memory->ledger, sizeof(handle_chunk));
    }
    handles->top = (*link)->handles;
    return true;
}

handle_chunk *handles_next(handle_stack handles, const handle_chunk *chunk, size_t *count) {
    const handle_chunk *current = current_chunk(handles);
    if (chunk == current) return NULL;
    handle_chunk *next = chunk ? chunk->next : handles.chunks;
    if (!next) FATAL("tn_scope_close was given a scope of another thread or fiber");
    *count = next == current ? (size_t)(handles.top - next->handles) : HANDLES_PER_CHUNK;
    return next;
}

void handles_free(handle_chunk **link, ledger *account) {
    while (*link) {
        handle_chunk *dead = *link;
        *link = dead->next;
        ledger_free(account, dead, sizeof *dead);
    }
}

void handles_trim(handle_stack handles, ledger *account) {
    const handle_chunk *current = current_chunk(handles);
    handle_chunk *spare = current ? current->next : handles.chunks;
    if (spare) handles_free(&spare->next, account);
}
