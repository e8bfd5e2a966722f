/* Every public inline path once more, as an exported function, for JITs and other languages. */
#define TN_PRECISE_ONLY
#define TN_PATH TN_API
#include <tenure/runtime.h>

const tn_offsets *tn_inline_offsets(void) {
    static const tn_offsets offsets = {
        .block_states = offsetof(tn_thread, block_states),
        .block_mask = offsetof(tn_thread, block_mask),
        .watched_states = offsetof(tn_thread, watched_states),
        .interrupted = offsetof(tn_thread, interrupted),
        .status = offsetof(tn_thread, status),
        .updating = offsetof(tn_thread, updating),
        .handle_top = offsetof(tn_thread, handles),
        .cursor = offsetof(tn_buffer, cursor),
        .limit = offsetof(tn_buffer, limit),
        .cell_size = offsetof(tn_buffer, cell_size),
        .block_shift = TN_BLOCK_SHIFT,
        .old_bit = TN_BLOCK_OLD,
        .handle_chunk = TN_HANDLE_CHUNK,
    };
    return &offsets;
}

size_t tn_buffer_offset(tn_type type, size_t length) {
    if (!type->element_size)
        return length || type->buffer == offsetof(tn_thread, buffers) ? 0 : type->buffer;
    return length < type->small_lengths ? tn_array_buffer(type, length) : 0;
}
