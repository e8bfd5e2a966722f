/* The names of classes and the descriptors of types. */
#include "classes/class.h"

enum { MOST_DIMENSIONS = 255 };

static const char *skip_class_name(const char *name) {
    for (;; name++) {
        size_t length = strcspn(name, "./;[");
        if (!length) return NULL;
        name += length;
        if (*name != '/') return name;
    }
}

const char *skip_type(const char *descriptor) {
    size_t dimensions = strspn(descriptor, "[");
    const char *next = descriptor + dimensions;
    if (dimensions > MOST_DIMENSIONS || !*next) return NULL;
    if (*next != 'L') return strchr("BCDFIJSZ", *next) ? next + 1 : NULL;
    next = skip_class_name(next + 1);
    return next && *next == ';' ? next + 1 : NULL;
}

bool is_class_name(const char *name) {
    const char *end = *name == '[' ? skip_type(name) : skip_class_name(name);
    return end && !*end;
}

int parameter_slots(const char *descriptor) {
    if (*descriptor != '(') return -1;
    int slots = 0;
    const char *next = descriptor + 1;
    for (; next && *next != ')'; next = skip_type(next)) slots += 1 + is_wide_type(*next);
    if (next) next = next[1] == 'V' ? next + 2 : skip_type(next + 1);
    return next && !*next && slots <= UINT8_MAX ? slots : -1;
}

const char *return_type_of(const char *descriptor) {
    const char *next = descriptor + 1;
    while (*next != ')') next = skip_type(next);
    return next + 1;
}

/* A hidden class's name has a dot before its suffix, where Java has a slash. */
char *java_name(Thread *t, const Class *class) {
    char *name = scratch_text(t, "%s", class->name);
    for (char *letter = name; *letter; letter++) {
        if (*letter == '/' || *letter == '.') *letter ^= '/' ^ '.';
    }
    return name;
}

char *descriptor_of(Thread *t, const Class *class) {
    return class->element        ? scratch_text(t, "%s", class->name)
           : is_primitive(class) ? scratch_text(t, "%c", class->type)
                                 : scratch_text(t, "L%s;", class->name);
}

char *type_in_words(Thread *t, const char *descriptor) {
    if (*descriptor == '[') return scratch_text(t, "%s[]", type_in_words(t, descriptor + 1));
    if (*descriptor != 'L') return scratch_text(t, "%s", vm.primitives[(int)*descriptor]->name);
    return replaced(t, scratch_text(t, "%.*s", (int)strcspn(descriptor + 1, ";"), descriptor + 1),
                    '/', '.');
}

char *method_in_words(Thread *t, const Class *class, const char *name, const char *descriptor) {
    const char *parameters = "";
    FOR_EACH_PARAMETER (each, descriptor)
        parameters =
            scratch_text(t, "%s%s%s", parameters, *parameters ? ", " : "", type_in_words(t, each));
    return scratch_text(t, "%s %s%s%s(%s)", type_in_words(t, return_type_of(descriptor)),
                        class ? java_name(t, class) : "", class ? "." : "", name, parameters);
}
