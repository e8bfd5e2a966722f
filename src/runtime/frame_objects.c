/* Objects in frames. They lie in the order of their frames, so popping one frees the newest. */
#include "runtime/stack.h"

enum { MOST_SITES = 64, MOST_FRAME_OBJECT = 64 * sizeof(void *) };

static void **words_of(frame_object *record) { return (void **)(record + 1); }

static char *arena_free(const vm_stack *stack) {
    return stack->newest ? (char *)words_of(stack->newest) + stack->newest->size
                         : (char *)(uintptr_t)stack->arena;
}

void visit_slot(tn_visitor *visitor, const vm_stack *stack, void *slot) {
    const char *target = *(char **)slot;
    if ((uintptr_t)target - (uintptr_t)stack->arena >= ARENA_BYTES) {
        tn_visit(visitor, slot);
    } else if (target >= arena_free(stack)) {
        MISUSE("a VM stack holds %p, an object whose frame has been popped", (const void *)target);
    }
}

void trace_frame_objects(tn_visitor *visitor, const vm_stack *stack) {
    for (frame_object *each = stack->newest; each; each = each->previous) {
        if (stack->map && stack->map(each->frame).dead_sites >> each->site & 1)
            each->references = 0;
        FOR_EACH_SET (word, each->references) visit_slot(visitor, stack, words_of(each) + word);
    }
}

/* The site's record, or a new one; NULL if there is no room. */
static frame_object *record_for(vm_stack *stack, unsigned site, size_t size) {
    const tn_frame *frame = stack->visible.top;
    for (frame_object *each = stack->newest; each && each->frame == frame; each = each->previous) {
        if (each->site != site) continue;
        if (each->size >= size) return each;
        each->references = 0;
    }
    frame_object *record = (frame_object *)(void *)arena_free(stack);
    if (size > MOST_FRAME_OBJECT ||
        sizeof *record + size > (size_t)(stack->arena + ARENA_BYTES - (char *)record))
        return NULL;
    *record = (frame_object){frame, stack->newest, 0, site, (uint32_t)size};
    stack->newest = record;
    stack_set_watch(stack);
    return record;
}

void *tn_frame_instance_new(tn_stack *visible, tn_class *of, unsigned site) {
    vm_stack *stack = stack_of(visible);
    tn_type type = TN_LOAD_(of->instances);
    if (!visible->top || site >= MOST_SITES || type->element_size)
        tn_frame_misused(
            "an object in a frame needs a frame, a site under 64, and a class that is no array");
    size_t size = type->size;
    frame_object *record = record_for(stack, site, size);
    if (!record) return tn_instance_new(stack->thread, of);
    void **object = words_of(record);
    for (size_t word = 1; word < size / sizeof *object; word++) TN_SET_(object[word], NULL);
    object[0] = of;
    record->references = of->references[0];
    return object;
}
