/* A client that has no header, as a JIT or another language has none. It follows the steps in
 * docs/jit.md from the published offsets alone, and then calls the exported functions instead. It
 * is run under `verify` and `stress`, which abort if a step is wrong. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct offsets {
    uint32_t block_states, block_mask, watched_states, interrupted, status, updating, handle_top;
    uint32_t cursor, limit, cell_size;
    uint32_t block_shift, old_bit, handle_chunk;
} offsets;

const offsets *tn_inline_offsets(void);
size_t tn_buffer_offset(void *type, size_t length);
void *tn_heap_create(const void *options);
void tn_heap_destroy(void *heap);
char *tn_attach_precise(void *heap);
void *tn_reference_type(void *heap);
void *tn_define_array(void *heap, void *element);
void tn_collect(char *self);
void *tn_allocate_slow(char *self, void *type, size_t length);
void tn_log_store(char *self, const void *holder, uintptr_t word);
void tn_poll_slow(char *self);
void tn_begin_update_slow(char *self);
void tn_end_update_slow(char *self);
bool tn_grow_handles(char *self);
void *tn_new_array(char *self, void *type, size_t length);
void tn_store_word(char *self, void *slot, uintptr_t word);
void tn_poll(char *self);
void tn_begin_update(char *self);
void tn_end_update(char *self);
void **tn_handle_new(char *self, void *object);

static const offsets *at;
static size_t inline_allocations, slow_polls;

#define FIELD(type, base, offset) (*(type volatile *)(void *)((base) + at->offset))

static void *step_new_array(char *self, void *type, size_t length) {
    size_t offset = tn_buffer_offset(type, length);
    char *buffer = self + offset, *object = offset ? FIELD(char *, buffer, cursor) : NULL;
    if (!offset || object == FIELD(char *, buffer, limit))
        return tn_allocate_slow(self, type, length);
    char *next = object + FIELD(uint32_t, buffer, cell_size);
    memset(object, 0, 16);
    memset(next - 16, 0, 16);
    FIELD(char *, buffer, cursor) = next;
    inline_allocations++;
    return object;
}

static unsigned state_of(char *self, uintptr_t word) {
    return FIELD(uint8_t *, self,
                 block_states)[(word >> at->block_shift) & FIELD(uintptr_t, self, block_mask)];
}

static void step_store_word(char *self, void *slot, uintptr_t word) {
    memcpy(slot, &word, sizeof word);
    if ((state_of(self, (uintptr_t)slot) & at->old_bit) &&
        (state_of(self, word) & FIELD(uint8_t, self, watched_states)))
        tn_log_store(self, slot, word);
}

static void step_poll(char *self) {
    if (!FIELD(uint32_t, self, status)) return;
    slow_polls++;
    tn_poll_slow(self);
}

static void step_begin_update(char *self) {
    FIELD(uint32_t, self, updating)++;
    if (FIELD(uint8_t, self, interrupted)) tn_begin_update_slow(self);
}

static void step_end_update(char *self) {
    FIELD(uint32_t, self, updating)--;
    if (FIELD(uint8_t, self, interrupted)) tn_end_update_slow(self);
}

static void **step_handle_new(char *self, void *object) {
    if ((uintptr_t)FIELD(void **, self, handle_top) % at->handle_chunk == 0 &&
        !tn_grow_handles(self))
        return NULL;
    void **handle = FIELD(void **, self, handle_top);
    *handle = object;
    FIELD(void **, self, handle_top) = handle + 1;
    return handle;
}

typedef struct paths {
    void *(*new_array)(char *self, void *type, size_t length);
    void (*store_word)(char *self, void *slot, uintptr_t word);
    void (*poll)(char *self);
    void (*begin_update)(char *self);
    void (*end_update)(char *self);
    void **(*handle_new)(char *self, void *object);
} paths;

enum { TABLES = 600, ROUNDS = 6 };

static void expect(bool holds, const char *what) {
    if (holds) return;
    (void)fprintf(stderr, "failed: %s\n", what);
    abort();
}

/* Each table is in a handle. Its first slot is a list of arrays of many sizes, which each refer
 * back to it. */
static void run(paths use, paths other) {
    void *heap = tn_heap_create(NULL), *type = tn_define_array(heap, tn_reference_type(heap));
    char *self = tn_attach_precise(heap);
    void **tables[TABLES];
    for (size_t i = 0; i < TABLES; i++)
        tables[i] = use.handle_new(self, use.new_array(self, type, 1));
    tn_collect(self);
    for (size_t i = 0; i < (size_t)TABLES * ROUNDS; i++) {
        size_t length = i % 500 ? 2 + i % 9 : 5000;
        void **link = use.new_array(self, type, length), **table = *tables[i % TABLES];
        for (size_t slot = 0; slot < length; slot++) expect(!link[slot], "a new object is zeroed");
        use.begin_update(self);
        link[0] = table[0];
        link[1] = table;
        other.end_update(self); /* which also shows that both count in one place */
        use.store_word(self, table, (uintptr_t)link);
        use.poll(self);
    }
    tn_collect(self);
    for (size_t i = 0; i < TABLES; i++) {
        size_t count = 0;
        for (void **link = *(void **)*tables[i]; link && link[1] == *tables[i]; link = link[0])
            count++;
        expect(count == ROUNDS, "every list is whole");
    }
    tn_heap_destroy(heap);
}

int main(void) {
    const paths steps = {step_new_array,    step_store_word, step_poll,
                         step_begin_update, step_end_update, step_handle_new};
    const paths exported = {tn_new_array,    tn_store_word, tn_poll,
                            tn_begin_update, tn_end_update, tn_handle_new};
    at = tn_inline_offsets();
    for (int stressed = 0; stressed < 2; stressed++) {
        setenv("TENURE_OPTIONS", stressed ? "verify stress=53" : "verify eden_size=32k gear=copy",
               1);
        run(steps, exported);
        run(exported, steps);
    }
    expect(inline_allocations > TABLES && slow_polls > TABLES, "the steps took both branches");
    return 0;
}
