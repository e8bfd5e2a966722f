/* The fast paths, and the data that they share with the library. Include <tenure.h>, not this file.
 * Nothing here is for C programs to name; docs/jit.md publishes the steps.
 *
 * A signal may stop a thread between any two of these instructions, for a whole collection. Each
 * path keeps its accesses in order, and its addresses in registers, so that this does no harm. */
#ifndef TENURE_INLINE_H
#define TENURE_INLINE_H

#define TN_LIKELY_(condition) __builtin_expect(!!(condition), 1)
#define TN_UNLIKELY_(condition) __builtin_expect(!!(condition), 0)

#define TN_LOAD_(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define TN_SET_(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define TN_IN_ORDER_() __atomic_signal_fence(__ATOMIC_SEQ_CST) /* costs no instruction */

enum {
    TN_BLOCK_SHIFT = 15,
    TN_BLOCK_OLD = 1, /* bits of a block's state */
    TN_BLOCK_YOUNG = 2,
    TN_MAX_BUFFERS = 1 << 17,
    TN_ZEROED_INLINE = 32, /* cells up to this size are zeroed as they are handed out */
    /* Larger ones are zeroed this much at a time. Using up one stretch prefetches the next. */
    TN_ZEROED_AHEAD = 4096,
    TN_HANDLE_CHUNK = 4096, /* scoped handles lie in chunks of this size and alignment */
};

/* One word and two, that may be declared as any type. */
typedef uintptr_t __attribute__((may_alias)) tn_word;
typedef uintptr_t __attribute__((vector_size(16), aligned(8), may_alias)) tn_two_words;

/* Free cells of one type and size, from `cursor` up to `limit`. */
typedef struct tn_buffer {
    char *cursor, *limit;
    uint32_t cell_size;
    uint32_t block; /* the rest describes the lease that they came from */
    uint16_t first_cell, end_cell, next_grant;
    bool listed;
    uint8_t state;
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
    bool interrupted;       /* the signal came during an update, or a fork is under way */
    uint32_t status;        /* not zero if a poll has something to do */
    uint32_t updating;      /* while not zero, the signal does not stop the thread */
    tn_scope handles;
    tn_buffer buffers[TN_MAX_BUFFERS]; /* address space only, until used */
};

TN_API void *tn_allocate_slow(tn_thread *self, tn_type type, size_t length);
TN_API void tn_log_store(tn_thread *self, const void *holder, uintptr_t word);
TN_API void tn_poll_slow(tn_thread *self);
TN_API void tn_begin_update_slow(tn_thread *self);
TN_API void tn_end_update_slow(tn_thread *self);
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

TN_INLINE void tn_prefetch_to_write(const void *address) { __builtin_prefetch(address, 1); }

/* Zeroes both ends of a cell, which is all of a small one. */
TN_INLINE void tn_zero_ends(char *cell, char *end) {
    const tn_two_words zeros = {0, 0};
    *(volatile tn_two_words *)(void *)cell = zeros;
    *(volatile tn_two_words *)(void *)(end - sizeof zeros) = zeros;
}

/* A load, a compare, an add, three stores and a prefetch. A collection that interrupts it leaves
 * the cursor alone, and zeroes and keeps the one cell that it points at. */
TN_INLINE void *tn_bump(tn_thread *self, size_t offset, tn_type type, size_t length) {
    volatile tn_buffer *buffer = (tn_buffer *)(void *)((char *)self + offset);
    char *object = buffer->cursor;
    if (TN_UNLIKELY_(object == buffer->limit)) return tn_allocate_slow(self, type, length);
    char *next = object + ((const tn_buffer *)(uintptr_t)buffer)->cell_size;
    tn_zero_ends(object, next);
    buffer->cursor = next;
    tn_prefetch_to_write(object + TN_ZEROED_AHEAD);
    /* Hides where the address came from, so that it is not worked out again from the cursor, and
     * nothing is stored in the object before the cursor has moved. */
    __asm__ volatile("" : "+r"(object));
    if (!object) __builtin_unreachable();
    return object;
}

TN_PATH void *tn_new(tn_thread *self, tn_type type) { return tn_bump(self, type->buffer, type, 0); }

TN_INLINE size_t tn_array_buffer(tn_type type, size_t length) {
    return type->first_buffer +
           tn_size_class(type->size + length * type->element_size) * sizeof(tn_buffer);
}

TN_PATH void *tn_new_array(tn_thread *self, tn_type type, size_t length) {
    if (TN_UNLIKELY_(length >= type->small_lengths)) return tn_allocate_slow(self, type, length);
    return tn_bump(self, tn_array_buffer(type, length), type, length);
}

/* The table wraps around, so any word indexes it: tags in the high or low bits fall away, and an
 * address outside the heap borrows some block's state. That can only cause a needless log entry. */
TN_INLINE unsigned tn_block_state(const tn_thread *self, uintptr_t word) {
    return TN_LOAD_(self->block_states[(word >> TN_BLOCK_SHIFT) & self->block_mask]);
}

/* Before a store: from here on, the address is whole in a register, not worked out when it is
 * needed. */
TN_INLINE const void *tn_hold(const void *holder) {
    __asm__ volatile("" : "+r"(holder));
    return holder;
}

/* The write barrier, after a store. `holder` is the slot, or the object that owns the memory around
 * it. A collection that interrupts it finds both in registers, and so pins them. */
TN_INLINE void tn_barrier(tn_thread *self, const void *holder, uintptr_t word) {
    if (__builtin_constant_p(word) && word == 0) return;
    TN_IN_ORDER_();
    if (TN_UNLIKELY_(tn_block_state(self, (uintptr_t)holder) & TN_BLOCK_OLD) &&
        TN_UNLIKELY_(tn_block_state(self, word) & self->watched_states)) {
        tn_log_store(self, holder, word);
    }
    __asm__ volatile("" : : "r"(holder), "r"(word));
}

TN_PATH void tn_store_word_in(tn_thread *self, const void *owner, void *slot, uintptr_t word) {
    const void *holder = tn_hold(owner);
    TN_SET_(*(tn_word *)slot, word);
    tn_barrier(self, holder, word);
}

TN_PATH void tn_store_word(tn_thread *self, void *slot, uintptr_t word) {
    tn_store_word_in(self, slot, slot, word);
}

/* The clobber keeps earlier loads and stores from being moved past it. */
TN_PATH void tn_keep_alive(const void *object) { __asm__ volatile("" : : "r"(object) : "memory"); }

TN_PATH void *tn_load(const void *slot) {
    return (void *)__atomic_load_n((const tn_word *)slot, __ATOMIC_SEQ_CST);
}

TN_PATH void *tn_exchange(tn_thread *self, void *slot, const void *value) {
    const void *holder = tn_hold(slot);
    uintptr_t before = __atomic_exchange_n((tn_word *)slot, (uintptr_t)value, __ATOMIC_SEQ_CST);
    tn_barrier(self, holder, (uintptr_t)value);
    return (void *)before;
}

TN_PATH bool tn_compare_exchange(tn_thread *self, void *slot, void *expected, const void *value) {
    const void *holder = tn_hold(slot);
    bool stored =
        __atomic_compare_exchange_n((tn_word *)slot, (tn_word *)expected, (uintptr_t)value, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (stored) tn_barrier(self, holder, (uintptr_t)value);
    return stored;
}

TN_PATH void tn_begin_update(tn_thread *self) {
    TN_SET_(self->updating, self->updating + 1);
    TN_IN_ORDER_();
    if (TN_UNLIKELY_(TN_LOAD_(self->interrupted))) tn_begin_update_slow(self);
}

TN_PATH void tn_end_update(tn_thread *self) {
    TN_IN_ORDER_();
    TN_SET_(self->updating, self->updating - 1);
    TN_IN_ORDER_();
    if (TN_UNLIKELY_(TN_LOAD_(self->interrupted))) tn_end_update_slow(self);
}

/* Converts a value as assigning it to the slot would. In C++, tn_new's result needs an exception.
 */
#ifdef __cplusplus
extern "C++" {
template <typename T> struct tn_converter_ {
    static const void *from(T value) { return value; }
    template <typename V>
    static auto from(V *value)
        -> decltype(static_cast<V **>(nullptr) == static_cast<void **>(nullptr),
                    static_cast<const void *>(value)) {
        return value;
    }
};
}
#define TN_CONVERT_(slot, value) tn_converter_<__typeof__(*(slot))>::from(value)
#else
#define TN_CONVERT_(slot, value) ((__typeof__(*(slot))){value})
#endif

#define TN_STORE_(self, holder, slot, value)                            \
    do {                                                                \
        const void *tn_value_ = TN_CONVERT_(slot, value);               \
        void *tn_slot_ = (void *)(slot);                                \
        tn_store_word_in(self, holder, tn_slot_, (uintptr_t)tn_value_); \
    } while (0)

#define TN_STORE_PAIR_(self, slot, word, tag_slot, tag) \
    do {                                                \
        uintptr_t tn_word_ = (uintptr_t)(word);         \
        __typeof__(*(tag_slot)) tn_tag_ = (tag);        \
        tn_thread *tn_self_ = (self);                   \
        tn_begin_update(tn_self_);                      \
        *(tag_slot) = tn_tag_;                          \
        tn_store_word(tn_self_, slot, tn_word_);        \
        tn_end_update(tn_self_);                        \
    } while (0)

TN_PATH void tn_poll(tn_thread *self) {
    if (TN_UNLIKELY_(TN_LOAD_(self->status))) tn_poll_slow(self);
}

/* These are always inlined, so the frame address is that of the function that uses them. */
TN_INLINE void tn_enter_safe_region(tn_thread *self) {
    tn_enter_safe_region_at(self, __builtin_dwarf_cfa());
}

TN_INLINE void tn_leave_safe_region(tn_thread *self) {
    tn_leave_safe_region_at(self, __builtin_dwarf_cfa());
    __asm__ volatile("" ::: "memory"); /* no tail call: it would give up the frame too soon */
}

TN_PATH tn_scope tn_scope_open(tn_thread *self) { return self->handles; }

TN_PATH void tn_scope_close(tn_thread *self, tn_scope scope) {
    TN_IN_ORDER_();
    TN_SET_(self->handles.top, scope.top);
    TN_IN_ORDER_();
}

/* A chunk's first word is its link, so the top is aligned only when it has run off the end. */
TN_PATH tn_handle *tn_handle_new(tn_thread *self, void *object) {
    if (TN_UNLIKELY_((uintptr_t)self->handles.top % TN_HANDLE_CHUNK == 0) &&
        !tn_grow_handles(self)) {
        return NULL;
    }
    tn_handle *handle = self->handles.top;
    handle->object = object;
    TN_IN_ORDER_();
    TN_SET_(self->handles.top, handle + 1);
    __asm__ volatile("" : : "r"(object) : "memory");
    return handle;
}

#endif
