/* Classes and their memory.
 *
 * A type lasts as long as its heap and takes a block at a time, so a class does not get one of its
 * own. All classes whose instances have the same size, with references in the same places, share
 * one. */
#include "runtime/area.h"

enum { WORD_SIZE = sizeof(void *) };

static size_t bitmap_words(size_t instance_size) { return (instance_size / WORD_SIZE + 63) / 64; }

/* Charges for an object of the class's, and makes it. */
static void *new_charged(tn_thread *self, struct tn_class_charge *charge, tn_type type,
                         size_t length) {
    size_t bytes;
    if (__builtin_mul_overflow(length, type->element_size, &bytes) || bytes > PTRDIFF_MAX ||
        !area_charge(self, charge, bytes += type->size))
        return NULL;
    void *made = type->element_size ? tn_new_array(self, type, length) : tn_new(self, type);
    if (!made) area_refund(charge, bytes);
    return made;
}

static void *new_owned(tn_thread *self, tn_class *owner, tn_type type, size_t length) {
    tn_scope scope = tn_scope_open(self);
    struct tn_class_memory *made =
        tn_handle_new(self, owner) ? new_charged(self, owner->charge, type, length) : NULL;
    for (void *first = tn_load(&owner->memory); made;) {
        tn_store(self, &made->next, first);
        if (tn_compare_exchange(self, &owner->memory, &first, made)) break;
    }
    tn_scope_close(self, scope);
    return made;
}

void *tn_class_allocate(tn_thread *self, tn_class *owner, size_t bytes) {
    struct tn_class_memory *made = new_owned(self, owner, owner->loader->area->memory, bytes);
    return made ? made->bytes : NULL;
}

void **tn_class_add_constant(tn_thread *self, tn_class *owner) {
    added_constant *made = new_owned(self, owner, owner->loader->area->constant, 0);
    return made ? &made->value : NULL;
}

/* ---- The type of its instances ---- */

static const char *fault_in(const tn_class_layout *layout) {
    if (!layout->name) return "it has no name";
    if (layout->instance_size < WORD_SIZE) return "an instance must have room for its first word";
    if (layout->instance_size > INT32_MAX) return "an instance may take 2 GiB at most";
    if (layout->record_size && layout->record_size < sizeof(tn_class))
        return "its record must start with a tn_class";
    if (layout->super && layout->instance_size < layout->super->instance_size)
        return "its instances are smaller than its superclass's";
    for (size_t i = 0; i < layout->reference_count; i++) {
        size_t offset = layout->references[i];
        if (!offset || offset % WORD_SIZE || offset > layout->instance_size - WORD_SIZE)
            return "a reference must be an aligned word of the instance, after the first";
    }
    return NULL;
}

static void map_references(uint64_t *bits, const tn_class *made, const tn_class_layout *layout) {
    if (made->super)
        memcpy(bits, made->super->references,
               bitmap_words(made->super->instance_size) * sizeof *bits);
    for (size_t i = 0; i < layout->reference_count; i++) {
        size_t word = layout->references[i] / WORD_SIZE;
        bits[word / 64] |= UINT64_C(1) << word % 64;
    }
    bits[0] = (bits[0] & ~UINT64_C(1)) | !made->loader->permanent;
}

static tn_type define_instances(tn_heap *heap, const tn_class *made, tn_type element) {
    size_t words = made->instance_size / WORD_SIZE, count = 0;
    tn_field *fields = calloc(words, sizeof *fields);
    if (!fields) return NULL;
    for (size_t word = 0; word < words; word++) {
        if (!(made->references[word / 64] >> word % 64 & 1)) continue;
        if (word > 1 && count &&
            fields[count - 1].offset + fields[count - 1].size == word * WORD_SIZE &&
            fields[count - 1].offset) {
            fields[count - 1].size += WORD_SIZE;
        } else {
            fields[count++] = tn_plain_field(word ? "fields" : "class", word * WORD_SIZE, WORD_SIZE,
                                             TN_FIELD_REFERENCE);
        }
    }
    size_t size = element ? made->instance_size
                          : (made->instance_size + WORD_SIZE - 1) / WORD_SIZE * WORD_SIZE;
    tn_type type = tn_define(heap, &(tn_layout){.name = element ? "array" : "instance",
                                                .size = size,
                                                .fields = fields,
                                                .field_count = count,
                                                .element = element});
    free(fields);
    return type;
}

/* ---- A new class ---- */

static bool add_references(tn_thread *self, tn_class *made, void ***slot, size_t count) {
    if (count)
        tn_store(self, slot,
                 new_charged(self, made->charge, made->loader->area->references, count));
    return !count || *slot;
}

/* `held` keeps the charge, and then the class. */
static tn_class *assemble_class(tn_thread *self, tn_loader *loader, const tn_class_layout *layout,
                                tn_handle *held) {
    tn_area *area = loader->area;
    struct tn_class_charge *charge = held->object = area_new_charge(self, area);
    size_t more = layout->record_size ? layout->record_size - sizeof(tn_class) : 0;
    tn_class *made = charge ? new_charged(self, charge, area->class_record, more) : NULL;
    if (!made) return NULL;
    *made = (tn_class){.super = layout->super,
                       .loader = loader,
                       .charge = charge,
                       .instance_size = layout->instance_size};
    held->object = made;

    tn_store(self, &made->name, tn_symbol_new(self, area, layout->name, strlen(layout->name)));
    uint64_t *bits =
        made->name ? tn_class_allocate(self, made, bitmap_words(made->instance_size) * sizeof *bits)
                   : NULL;
    if (!bits || !add_references(self, made, &made->statics, layout->static_count) ||
        !add_references(self, made, &made->constants, layout->constant_count))
        return NULL;
    map_references(bits, made, layout);
    made->references = bits;
    made->instances = define_instances(tn_heap_of(self), made, layout->element);
    return made->instances ? made : NULL;
}

tn_class *tn_class_new(tn_thread *self, tn_loader *loader, const tn_class_layout *layout) {
    const char *fault = fault_in(layout);
    if (fault) {
        COMPLAIN("cannot make the class %s: %s", layout->name ? layout->name : "NULL", fault);
        return NULL;
    }
    tn_scope scope = tn_scope_open(self);
    tn_handle *held = tn_handle_new(self, loader) && tn_handle_new(self, layout->super)
                          ? tn_handle_new(self, NULL)
                          : NULL;
    tn_class *made = held ? assemble_class(self, loader, layout, held) : NULL;
    tn_scope_close(self, scope);
    return made;
}
