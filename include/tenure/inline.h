/* The fast paths, and the data that they share with the library. Include <tenure.h>, not this file.
 * Nothing here is for programs to name. */
#ifndef TENURE_INLINE_H
#define TENURE_INLINE_H

#define TN_LIKELY_(condition) __builtin_expect(!!(condition), 1)
#define TN_UNLIKELY_(condition) __builtin_expect(!!(condition), 0)

enum {
    TN_BLOCK_SHIFT = 15,
    TN_BLOCK_OLD = 1, /* bits of a block's state */
    TN_BLOCK_YOUNG = 2,
    TN_MAX_BUFFERS = 1 << 17,
    /* Cells are zeroed this much at a time. Using up one stretch prefetches the next. */
    TN_ZEROED_AHEAD = 4096,
};

/* A word that may be declared as any type. */
typedef uintptr_t __attribute__((may_alias)) tn_word;

/* Zeroed cells of one type and size, from `cursor` up to `limit`. */
typedef struct tn_buffer {
    char *cursor, *limit;
    uint32_t cell_size;
    uint32_t block; /* the rest describes the lease that they came from */
    uint16_t first_cell, end_cell, next_grant;
    bool listed;
} tn_buffer;

struct tn_type_info {
    size_t buffer;       /* for tn_new: its offset in a thread */
    size_t first_buffer; /* the same for tn_new_array, which adds the size class */
    size_t size, element_size;
    size_t small_lengths; /* arrays shorter than this have a size class */
};

struct tn_thread {
    const uint8_t *block_states;
    uintptr_t block_mask;
    uint8_t watched_states; /* storing a value from such a block into an old one is logged */
    uint32_t status;        /* not zero if a poll has something to do */
    tn_scope handles;
    tn_buffer buffers[TN_MAX_BUFFERS]; /* address space only, until used */
};

TN_API void *tn_allocate_slow(tn_thread *self, tn_type type, size_t length);
TN_API void tn_log_store(tn_thread *self, const void *slot);
TN_API void tn_poll_slow(tn_thread *self);
TN_API void tn_enter_safe_region_at(tn_thread *self, void *frame);
TN_API void tn_leave_safe_region_at(tn_thread *self, void *frame);
TN_API bool tn_grow_handles(tn_thread *self);

/* Sizes step by 8 bytes up to 128, and then in eight steps to each doubling. */
TN_INLINE size_t tn_size_class(size_t size) {
    if (TN_LIKELY_(size <= 128)) return (size + 7) >> 3;
    size_t word = (size - 1) >> 3;
    size_t shift = (size_t)(60 - __builtin_clzll(word));
    return 1 + 8 * shift + (word >> shift);
}

/* A load, a compare, an add, a store and a prefetch. */
TN_INLINE void *tn_bump(tn_thread *self, size_t offset, tn_type type, size_t length) {
    tn_buffer *buffer = (tn_buffer *)(void *)((char *)self + offset);
    char *object = buffer->cursor;
    if (TN_UNLIKELY_(object == buffer->limit)) return tn_allocate_slow(self, type, length);
    buffer->cursor = object + buffer->cell_size;
    __builtin_prefetch(object + TN_ZEROED_AHEAD, 1);
    /* From here on the compiler must keep the object's own address, which is what pins it. */
    __asm__("" : "+r"(object));
    if (!object) __builtin_unreachable();
    return object;
}

TN_INLINE void *tn_new(tn_thread *self, tn_type type) {
    return tn_bump(self, type->buffer, type, 0);
}

TN_INLINE void *tn_new_array(tn_thread *self, tn_type type, size_t length) {
    if (TN_UNLIKELY_(length >= type->small_lengths)) return tn_allocate_slow(self, type, length);
    size_t size_class = tn_size_class(type->size + length * type->element_size);
    return tn_bump(self, type->first_buffer + size_class * sizeof(tn_buffer), type, length);
}

/* The table wraps around, so any word indexes it: tags in the high or low bits fall away, and an
 * address outside the heap borrows some block's state. That can only cause a needless log entry. */
TN_INLINE unsigned tn_block_state(const tn_thread *self, uintptr_t word) {
    return __atomic_load_n(&self->block_states[(word >> TN_BLOCK_SHIFT) & self->block_mask],
                           __ATOMIC_RELAXED);
}

/* The write barrier. `holder` is the slot, or the object that owns the memory around it. */
TN_INLINE void tn_write(tn_thread *self, const void *holder, void *slot, uintptr_t word) {
    __atomic_store_n((tn_word *)slot, word, __ATOMIC_RELAXED);
    if (__builtin_constant_p(word) && word == 0) return;
    if (TN_LIKELY_(!(tn_block_state(self, (uintptr_t)holder) & TN_BLOCK_OLD))) return;
    if (TN_UNLIKELY_(tn_block_state(self, word) & self->watched_states)) tn_log_store(self, holder);
}

TN_INLINE void tn_store_word(tn_thread *self, void *slot, uintptr_t word) {
    tn_write(self, slot, slot, word);
}

#ifdef __cplusplus /* where tn_new's result does not convert to the slot's type */
#define TN_CHECK_STORE_(slot, value) (void)sizeof(tn_member_must_be_a_pointer(*(slot)))
#else
#define TN_CHECK_STORE_(slot, value) (void)(0 ? *(slot) = (value) : 0)
#endif

#define TN_STORE_(self, holder, slot, value)                    \
    do {                                                        \
        TN_CHECK_STORE_(slot, value);                           \
        const void *tn_value_ = (value);                        \
        void *tn_slot_ = (void *)(slot);                        \
        tn_write(self, holder, tn_slot_, (uintptr_t)tn_value_); \
    } while (0)

#define TN_STORE_PAIR_(self, slot, word, tag_slot, tag) \
    do {                                                \
        uintptr_t tn_word_ = (uintptr_t)(word);         \
        *(tag_slot) = (tag);                            \
        tn_store_word(self, slot, tn_word_);            \
    } while (0)

TN_INLINE void tn_poll(tn_thread *self) {
    if (TN_UNLIKELY_(__atomic_load_n(&self->status, __ATOMIC_RELAXED))) tn_poll_slow(self);
}

/* These are always inlined, so the frame address is that of the function that uses them. */
TN_INLINE void tn_enter_safe_region(tn_thread *self) {
    tn_enter_safe_region_at(self, __builtin_dwarf_cfa());
}

TN_INLINE void tn_leave_safe_region(tn_thread *self) {
    tn_leave_safe_region_at(self, __builtin_dwarf_cfa());
    __asm__ volatile("" ::: "memory"); /* no tail call: it would give up the frame too soon */
}

TN_INLINE tn_scope tn_scope_open(tn_thread *self) { return self->handles; }

TN_INLINE void tn_scope_close(tn_thread *self, tn_scope scope) { self->handles = scope; }

TN_INLINE tn_handle *tn_handle_new(tn_thread *self, void *object) {
    if (TN_UNLIKELY_(self->handles.top == self->handles.limit) && !tn_grow_handles(self)) {
        return NULL;
    }
    tn_handle *handle = self->handles.top++;
    handle->object = object;
    return handle;
}

#endif
