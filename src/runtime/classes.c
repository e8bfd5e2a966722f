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
    if (layout->reference_count && !layout->references) return "its references have no offsets";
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
    bits[0] |= 1;
}

/* A field for the first word, and one for each run of other references. Returns how many. */
static size_t list_fields(const tn_class *made, tn_field *fields) {
    size_t count = 0;
    for (size_t i = 0; i < bitmap_words(made->instance_size); i++) {
        FOR_EACH_SET (bit, made->references[i]) {
            size_t offset = (64 * i + bit) * WORD_SIZE;
            if (count > 1 && fields[count - 1].offset + fields[count - 1].size == offset) {
                fields[count - 1].size += WORD_SIZE;
            } else {
                fields[count++] = tn_plain_field(offset ? "fields" : "class", offset, WORD_SIZE,
                                                 TN_FIELD_REFERENCE);
            }
        }
    }
    return count;
}

static bool define_instances(tn_heap *heap, tn_class *made, tn_type element) {
    size_t most = 1;
    for (size_t i = 0; i < bitmap_words(made->instance_size); i++)
        most += (size_t)__builtin_popcountll(made->references[i]);
    tn_field *fields = calloc(most, sizeof *fields);
    if (!fields) return false;
    size_t size = element ? made->instance_size
                          : (made->instance_size + WORD_SIZE - 1) / WORD_SIZE * WORD_SIZE;
    tn_layout layout = {.name = element ? "array" : "instance",
                        .size = size,
                        .fields = fields,
                        .field_count = list_fields(made, fields),
                        .element = element};
    made->permanent_instances = made->instances = tn_define(heap, &layout);
    if (made->instances && made->loader->permanent) {
        layout.fields++;
        layout.field_count--;
        made->permanent_instances = tn_define(heap, &layout);
    }
    free(fields);
    return made->permanent_instances;
}

/* ---- A new class ---- */

static bool add_references(tn_thread *self, tn_class *made, void ***slot, size_t count) {
    if (count)
        tn_store(self, slot,
                 new_charged(self, made->charge, made->loader->area->references, count));
    return !count || *slot;
}

static bool furnish_class(tn_thread *self, tn_class *made, const tn_class_layout *layout) {
    uint64_t *bits =
        tn_class_allocate(self, made, bitmap_words(made->instance_size) * sizeof *bits);
    if (!bits || !add_references(self, made, &made->statics, layout->static_count) ||
        !add_references(self, made, &made->constants, layout->constant_count))
        return false;
    map_references(bits, made, layout);
    made->references = bits;
    return define_instances(tn_heap_of(self), made, layout->element);
}

/* Returns the object, which is then kept until the scope closes; or NULL. */
static void *kept_in_scope(tn_thread *self, const void *object) {
    tn_handle *handle = object ? tn_handle_new(self, (void *)(uintptr_t)object) : NULL;
    return handle ? handle->object : NULL;
}

/* The name comes first, since its text may move. None of the other parts does. */
static tn_class *assemble_class(tn_thread *self, tn_loader *loader, const tn_class_layout *layout) {
    tn_area *area = loader->area;
    const tn_symbol *name =
        kept_in_scope(self, tn_symbol_new(self, area, layout->name, strlen(layout->name)));
    struct tn_class_charge *charge = name ? kept_in_scope(self, area_new_charge(self, area)) : NULL;
    if (!charge) return NULL;
    size_t more = layout->record_size ? layout->record_size - sizeof(tn_class) : 0;
    tn_class *made = kept_in_scope(self, new_charged(self, charge, area->class_record, more));
    if (made) {
        *made = (tn_class){.name = name,
                           .super = layout->super,
                           .loader = loader,
                           .charge = charge,
                           .instance_size = layout->instance_size};
    }
    if (!made || !furnish_class(self, made, layout)) {
        area_refund(charge, charge->bytes);
        return NULL;
    }
    ADD_TO(area->account->stats.classes_made, 1);
    return made;
}

tn_class *tn_class_new(tn_thread *self, tn_loader *loader, const tn_class_layout *layout) {
    const char *fault = fault_in(layout);
    if (fault) {
        KIT_COMPLAIN("cannot make the class %s: %s", layout->name ? layout->name : "NULL", fault);
        return NULL;
    }
    tn_scope scope = tn_scope_open(self);
    tn_class *made = tn_handle_new(self, loader) && tn_handle_new(self, layout->super)
                         ? assemble_class(self, loader, layout)
                         : NULL;
    tn_scope_close(self, scope);
    return made;
}
