/* Throwing and catching in C, and the exceptions that the VM itself makes. */
#include "classes/class.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

typedef struct Catcher {
    jmp_buf place;
} Catcher;

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("tenure-jvm: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    _exit(1);
}

bool attempt(Thread *t, void (*body)(Thread *t, void *data), void *data) {
    Catcher here, *outer = t->catcher;
    const struct Scratch *mark = t->scratch;
    const Definition *defining = t->defining;
    t->catcher = &here;
    if (_setjmp(here.place)) {
        t->catcher = outer;
        t->defining = defining;
        free_scratch_since(t, mark);
        return false;
    }
    body(t, data);
    t->catcher = outer;
    return true;
}

Object *take_exception(Thread *t) {
    Object *exception = t->exception;
    t->exception = NULL;
    return exception;
}

void throw_object(Thread *t, Object *exception) {
    t->exception = exception;
    _longjmp(t->catcher->place, 1);
}

static const char *full_name(Thread *t, const char *class) {
    return strchr(class, '/') ? class : scratch_text(t, "java/lang/%s", class);
}

static Object *new_throwable(Thread *t, const char *class, const char *message) {
    if (!vm.roots.heap_error) die("%s while starting: %s", class, message ? message : "");
    if (!message) return construct(t, full_name(t, class), "()V", NULL);
    return construct(t, full_name(t, class), "(Ljava/lang/String;)V",
                     WITH(keep(t, new_string(t, message))));
}

void throw_new(Thread *t, const char *class, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = format ? scratch_formatted(t, format, arguments) : NULL;
    va_end(arguments);
    throw_object(t, new_throwable(t, class, message));
}

void throw_caused(Thread *t, const char *class, const char *message, Object *cause) {
    const Value *kept = keep(t, cause);
    Object *made = new_throwable(t, class, message);
    SET_FIELD(t, made, "cause", kept->object);
    throw_object(t, made);
}

/* There is no room to run a constructor, so this does what Throwable's would. */
void throw_stack_overflow(Thread *t) {
    if (!vm.stack_overflow) die("the stack is too small for the JDK to start");
    Value *made = (Value *)tn_local_new(t->stack, NULL);
    if (!made) throw_object(t, vm.roots.stack_error);
    made->object = new_object(t, vm.stack_overflow);
    SET_FIELD(t, made->object, "cause", made->object);
    SET_FIELD(t, made->object, "stackTrace",
              *(Object **)find_field(vm.throwable, "UNASSIGNED_STACK", NULL)->offset);
    SET_FIELD(t, made->object, "suppressedExceptions",
              *(Object **)find_field(vm.throwable, "SUPPRESSED_SENTINEL", NULL)->offset);
    record_trace(t, made);
    throw_object(t, made->object);
}

void throw_null_pointer(Thread *t) { throw_new(t, "NullPointerException", NULL); }

void throw_bad_index(Thread *t, int64_t index, int64_t length) {
    throw_new(t, "ArrayIndexOutOfBoundsException", "Index %ld out of bounds for length %ld", index,
              length);
}

static const char *whereabouts(Thread *t, const Class *class) {
    Object *loader = loader_object_of(class),
           *module = FIELD(Object *, FIELD(Object *, mirror_of(class), "module"), "name");
    return scratch_text(t, "%s%s of loader %s", module ? "module " : "unnamed module",
                        module ? name_in(t, module) : "",
                        loader ? name_in(t, FIELD(Object *, loader, "nameAndId")) : "'bootstrap'");
}

void throw_bad_cast(Thread *t, const Class *from, const Class *to) {
    const char *first = java_name(t, from), *second = java_name(t, to),
               *here = whereabouts(t, from), *there = whereabouts(t, to);
    const char *places =
        same_text(here, there)
            ? scratch_text(t, "%s and %s are in %s", first, second, here)
            : scratch_text(t, "%s is in %s; %s is in %s", first, here, second, there);
    throw_new(t, "ClassCastException", "class %s cannot be cast to class %s (%s)", first, second,
              places);
}
