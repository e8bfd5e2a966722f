/* What snapshots and profiles call Java's objects, fields and frames. The first two are asked for
 * in a pause, so nothing here allocates. */
#include "classes/class.h"

#include <stdio.h>

static _Thread_local char name[512];

static const char *with_dots(void) {
    for (char *letter = name; (letter = strchr(letter, '/'));) *letter = '.';
    return name;
}

/* The kit's types say what its objects are. An instance whose class has yet to be set has none. */
static const Class *class_of(const void *object, tn_type type) {
    return same_text(tn_type_name(type), "instance") || same_text(tn_type_name(type), "array")
               ? ((const Object *)object)->class
               : NULL;
}

static const char *name_object(const void *object, tn_type type, void *unused) {
    (void)unused;
    const Class *class = class_of(object, type);
    if (!class) return NULL;
    int dimensions = 0;
    for (; class->element; class = class->element) dimensions++;
    int length = snprintf(name, sizeof name, "%.400s", class->name);
    while (dimensions-- && length < (int)sizeof name - 3)
        length += snprintf(name + length, 3, "[]");
    return with_dots();
}

static const char *name_field(const void *object, tn_type type, size_t offset, void *unused) {
    (void)unused;
    for (const Class *class = class_of(object, type); class; class = super_of(class)) {
        FOR_EACH_FIELD (each, class) {
            if (!(each->flags & ACC_STATIC) && each->offset == offset) return each->name;
        }
    }
    return NULL;
}

static const char *name_frame(tn_thread *self, size_t depth, void *unused) {
    (void)self, (void)unused;
    const tn_frame *frame = this_thread && this_thread->stack ? this_thread->stack->top : NULL;
    for (; frame && depth; depth--) frame = frame->caller;
    const Method *method = frame ? frame->method : NULL;
    if (method) (void)snprintf(name, sizeof name, "%s.%s", method->owner->file.name, method->name);
    return method ? with_dots() : NULL;
}

void names_start(void) {
    tn_set_names(vm.heap, &(tn_names){name_object, name_field, name_frame, NULL});
}
