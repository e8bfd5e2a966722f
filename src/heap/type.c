#include "heap/type.h"

#include "base/catalog.h"

#include <string.h>

enum { SIZE_CLASSES = 65 }; /* tn_size_class(MAX_CELL) + 1 */

/* The largest size in a class: the inverse of tn_size_class. */
static size_t class_size(size_t size_class) {
    if (size_class <= 16) return size_class * 8;
    size_t shift = (size_class - 1) / 8 - 1;
    return (size_class - 8 * shift) << (shift + 3);
}

/* Zero if the cell is too long for a mask, or holds anything but plain references. */
static uint64_t plain_reference_mask(const type *of, size_t extent) {
    if (of->trace || extent > 64 * WORD) return 0;
    uint64_t mask = 0;
    for (const field *each = of->fields; each != fields_end(of); each++) {
        if (each->kind != TN_FIELD_REFERENCE) return 0;
        size_t offset = each->offset;
        for (size_t i = 0; i < each->count && offset < extent; i++, offset += each->stride) {
            mask |= bit_mask(offset / WORD);
        }
    }
    return mask;
}

static bin make_bin(const type *of, size_t size, size_t number) {
    size_t cell_size = round_up(max_size(max_size(size, of->info.size), MIN_CELL), of->alignment);
    size_t element = of->info.element_size;
    size_t extent = element ? cell_size - (cell_size - of->info.size) % element : of->info.size;
    return (bin){
        .type = of,
        .plain_refs = plain_reference_mask(of, extent),
        .extent = extent,
        .cell_size = (uint32_t)cell_size,
        .reciprocal = (uint32_t)divide_up((size_t)1 << 32, cell_size),
        .cell_count = (uint16_t)(BLOCK_SIZE / cell_size),
        .number = (uint32_t)number,
    };
}

static size_t buffer_offset(size_t number) {
    return offsetof(tn_thread, buffers) + number * sizeof(tn_buffer);
}

static bool make_bins(type *of, size_t first) {
    struct tn_type_info *info = &of->info;
    info->buffer = buffer_offset(0);
    if (info->size > MAX_CELL) return true;

    of->bin_count = type_is_array(of) ? SIZE_CLASSES : 1;
    of->bins = calloc(of->bin_count, sizeof(bin));
    if (!of->bins) return false;
    for (size_t i = 0; i < of->bin_count; i++) of->bins[i] = make_bin(of, class_size(i), first + i);

    info->buffer = buffer_offset(type_bin(of, info->size)->number);
    info->first_buffer = buffer_offset(first);
    if (type_is_array(of)) info->small_lengths = (MAX_CELL - info->size) / info->element_size + 1;
    return true;
}

#define ORDER_BY(a, b) \
    if ((a) != (b)) return (a) < (b) ? -1 : 1

static uint32_t hash_type(const type *of) {
    uint32_t hash = hash_more((uint32_t)of->info.size, of->name, strlen(of->name));
    for (size_t i = 0; i < of->field_count; i++)
        hash = hash_more(hash, &of->fields[i], offsetof(field, name));
    return hash_more(hash_more(hash, &of->trace, sizeof of->trace), &of->destroy,
                     sizeof of->destroy);
}

static int compare_types(const type *a, const type *b) {
    ORDER_BY(a->hash, b->hash);
    ORDER_BY(a->info.size, b->info.size);
    ORDER_BY(a->info.element_size, b->info.element_size);
    ORDER_BY(a->alignment, b->alignment);
    ORDER_BY(a->field_count, b->field_count);
    ORDER_BY((uintptr_t)a->trace, (uintptr_t)b->trace);
    ORDER_BY((uintptr_t)a->destroy, (uintptr_t)b->destroy);
    ORDER_BY(a->immovable, b->immovable);
    ORDER_BY(a->uninitialized, b->uninitialized);
    ORDER_BY(a->concurrent_trace, b->concurrent_trace);
    int order = strcmp(a->name, b->name);
    for (size_t i = 0; !order && i < a->field_count; i++) {
        order = memcmp(&a->fields[i], &b->fields[i], offsetof(field, name));
        if (!order) order = strcmp(a->fields[i].name, b->fields[i].name);
    }
    return order;
}

const type *type_intern(type_table *table, type *candidate) {
    candidate->hash = hash_type(candidate);
    type **place = &table->tree;
    for (int order; *place && (order = compare_types(candidate, *place));)
        place = &(*place)->branches[order > 0];
    if (*place) {
        type_free(candidate);
        return *place;
    }
    size_t first = max_size(table->bin_count, 1);
    bool made = make_bins(candidate, first);
    if (first + candidate->bin_count > TN_MAX_BUFFERS) {
        report("cannot define %s: a heap holds %d types, and an array type counts as %d",
               candidate->name, TN_MAX_BUFFERS - 1, SIZE_CLASSES);
    } else if (!made) {
        report("cannot define %s: out of memory", candidate->name);
    } else {
        candidate->branches[0] = candidate->branches[1] = NULL;
        *place = candidate;
        table->bin_count = first + candidate->bin_count;
        ledger_charge(table->ledger, sizeof(type) + candidate->field_count * sizeof(field) +
                                         candidate->bin_count * sizeof(bin));
        return candidate;
    }
    type_free(candidate);
    return NULL;
}

static void free_tree(type *top) {
    if (!top) return;
    free_tree(top->branches[0]);
    free_tree(top->branches[1]);
    type_free(top);
}

void type_table_destroy(type_table *table) { free_tree(table->tree); }
