/* What all of the JVM shares: values, objects, threads, and the rules for using them.
 *
 * Threads are precise, so a Java object's address is good only until the next safepoint, which is
 * any call that takes a Thread and is not said to be none. Across one, it must be in an argument
 * slot or a local handle, and both of those are a `Value *`. Classes, methods and fields never
 * move, and last as long as something refers to their class.
 *
 * A Java exception is a longjmp to the innermost `attempt`. */
#ifndef JVM_VM_H
#define JVM_VM_H

#define TN_PRECISE_ONLY
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <tenure/runtime.h>
#include <time.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define FORMAT(at) __attribute__((format(printf, at, (at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

typedef struct Class Class;
typedef struct Method Method;
typedef struct Field Field;

typedef struct Object {
    Class *class;
} Object;

typedef struct Array {
    Class *class;
    int64_t length;
    char data[];
} Array;

#define ELEMENTS(type, array) ((type *)(void *)(array)->data)

/* A slot. The types smaller than long are sign-extended to it, and a float is its bits as an int.
 */
typedef union Value {
    Object *object;
    Array *array;
    int64_t integer;
    double real;
} Value;

static inline bool same_text(const char *first, const char *second) {
    return strcmp(first, second) == 0;
}
static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static inline Value of_object(void *object) { return (Value){.object = object}; }
static inline Value of_integer(int64_t integer) { return (Value){.integer = integer}; }
static inline Value of_double(double real) { return (Value){.real = real}; }

static inline Value of_float(float real) {
    int32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return of_integer(bits);
}

static inline float float_in(Value value) {
    float real;
    memcpy(&real, &(int32_t){(int32_t)value.integer}, sizeof real);
    return real;
}

#define NOTHING of_integer(0)

#define FOR_EACH_PRIMITIVE(X) \
    X(Boolean, 'Z')           \
    X(Byte, 'B') X(Char, 'C') X(Short, 'S') X(Int, 'I') X(Long, 'J') X(Float, 'F') X(Double, 'D')

/* ---- The machine and its threads ---- */

typedef struct Thread {
    tn_thread *gc;
    tn_stack *stack;
    Object *exception; /* a root, while one is in flight */
    tn_root *exception_root;
    tn_global *object; /* its java.lang.Thread */
    struct Catcher *catcher;
    struct Scratch *scratch;
    const struct Definition *defining; /* the classes whose superclasses it is loading */
    const char *c_stack_limit;
    void (*body)(struct Thread *t, void *unused);
    size_t stack_size;
    bool daemon;
    tn_alarm interruption, permit;
    struct Thread *next;
} Thread;

#define LEAST_STACK (128 * KIB)
#define MOST_STACK (1024 * MIB)

typedef struct Settings {
    const char *class_path, *java_home, *main_class;
    char **arguments;
    int argument_count;
    const char **properties; /* each is `name=value` or `name` */
    size_t property_count;
    size_t max_heap, max_method_area, stack_size;
    uint64_t pause_goal;
    bool verbose_gc, no_escape_analysis, assertions;
} Settings;

/* The objects that the VM itself keeps. */
typedef struct Roots {
    tn_area *area;
    tn_interner *strings;
    tn_queue *cleared; /* references that the collector has cleared */
    Object *pending;   /* the same and those to be finalized, for the Reference Handler */
    Object *heap_error, *method_area_error, *stack_error;
    Object *system_loader, *base_module;
} Roots;

typedef struct Machine {
    Settings settings;
    tn_heap *heap;
    tn_monitors *monitors;
    tn_loader *boot_loader, *app_loader; /* both are permanent, as are the classes below */
    Class *object, *string, *class, *throwable, *stack_overflow, *reference, *object_array,
        *byte_array;
    Class *primitives['Z' + 1]; /* by descriptor */
    Roots roots;
} Machine;

extern Machine vm;
extern _Thread_local Thread *this_thread; /* only for code that cannot be given it */

static inline int64_t nanoseconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

_Noreturn void die(const char *format, ...) FORMAT(1);

/* ---- memory.c ---- */

void memory_start(void);

/* A local handle, which lasts until the native method returns or the scope around it closes. Throws
 * only StackOverflowError, and is no safepoint otherwise. */
Value *keep(Thread *t, void *object);

/* Zeroed memory that lasts as long as that. Neither is a safepoint unless it throws. */
void *scratch(Thread *t, size_t count, size_t size);
char *scratch_text(Thread *t, const char *format, ...) FORMAT(2);
char *scratch_formatted(Thread *t, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

typedef struct Scope {
    char *handles;
    struct Scratch *scratch;
} Scope;

static inline Scope scope_open(const Thread *t) { return (Scope){t->stack->free, t->scratch}; }
void scope_close(Thread *t, Scope scope);
void free_scratch_since(Thread *t, const struct Scratch *mark);

/* Bracket calls that take from the method area. The second throws OutOfMemoryError if `made` is
 * NULL. */
uint64_t enter_method_area(void);
void *leave_method_area(Thread *t, uint64_t entered, void *made);

#define IN_METHOD_AREA(t, call)                  \
    __extension__({                              \
        uint64_t entered_ = enter_method_area(); \
        leave_method_area(t, entered_, call);    \
    })

void *class_memory(Thread *t, Class *owner, size_t count, size_t size);

/* These throw OutOfMemoryError, and the first if `made` is NULL. */
void *allocated(Thread *t, void *made);
Object *new_object(Thread *t, Class *class);
Array *new_array(Thread *t, Class *array_class, int64_t length);
Array *new_bytes(Thread *t, const void *bytes, size_t count); /* `bytes` must not move */
Array *new_multi_array(Thread *t, Class *array_class, const int64_t *lengths, size_t count);
void collect_on_request(Thread *t);

/* ---- fields.c ---- */

/* By the first letter of the descriptor. Loads acquire and stores release. None is a safepoint. */
size_t size_of_type(char type);
Value load_value(char type, const void *place);
void store_value(Thread *t, char type, void *place, Value value);

/* For a reference that is about to be stored. Java lets another thread get it by a race, and that
 * thread must still see the object's class, its final fields, and the state of its block. */
static inline void *released(const void *object) {
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return (void *)(uintptr_t)object;
}

/* The same, as the bytecodes would: for volatile fields and referents too. */
Value get_field(Thread *t, const Field *field, Object *holder);
void put_field(Thread *t, const Field *field, const Value *holder, const Value *value);

uint32_t known_field_offset(const Class *class, const char *name);

static inline void *known_field(Object *holder, const char *name, uint32_t *offset) {
    if (UNLIKELY(!TN_LOAD_(*offset))) TN_SET_(*offset, known_field_offset(holder->class, name));
    return (char *)holder + TN_LOAD_(*offset);
}

/* A field that one of java.base's classes declares. SET_FIELD and SET_ELEMENT evaluate the value
 * first, so it may allocate. */
#define FIELD(type, holder, name)                       \
    (*(type *)known_field(holder, name, __extension__({ \
                              static uint32_t offset_;  \
                              &offset_;                 \
                          })))
#define SET_FIELD(t, holder, name, value) \
    tn_store((t)->gc, &FIELD(void *, holder, name), released(value))
#define SET_ELEMENT(t, array, index, value) \
    tn_store((t)->gc, &ELEMENTS(void *, array)[index], released(value))

/* ---- strings.c ---- */

/* Reads UTF-8, whether standard or as class files have it. The text must not move. */
Object *new_string(Thread *t, const char *text);
Object *intern_string(Thread *t, Object *string);
static inline Object *interned_text(Thread *t, const char *text) {
    return intern_string(t, new_string(t, text));
}

/* In scratch memory: as a class file would have it, and in standard UTF-8. Both throw for NULL. */
char *name_in(Thread *t, Object *string);
char *text_in(Thread *t, Object *string);
char *replaced(Thread *t, const char *text, char from, char to);

/* ---- errors.c ---- */

/* Returns false if `body` threw, which leaves `t->exception` set. */
bool attempt(Thread *t, void (*body)(Thread *t, void *data), void *data);
Object *take_exception(Thread *t);

_Noreturn void throw_object(Thread *t, Object *exception);

/* `class` may leave out `java/lang/`, and `format` may be NULL. */
_Noreturn void throw_new(Thread *t, const char *class, const char *format, ...) FORMAT(3);
_Noreturn void throw_caused(Thread *t, const char *class, const char *message, Object *cause);
_Noreturn void throw_stack_overflow(Thread *t);
_Noreturn void throw_null_pointer(Thread *t);
_Noreturn void throw_bad_index(Thread *t, int64_t index, int64_t length);
_Noreturn void throw_bad_cast(Thread *t, const Class *from, const Class *to);

/* For C code that Java can make recurse. */
static inline void check_c_stack(Thread *t) {
    if ((const char *)__builtin_frame_address(0) < t->c_stack_limit) throw_stack_overflow(t);
}

static inline void *non_null(Thread *t, void *object) {
    if (UNLIKELY(!object)) throw_null_pointer(t);
    return object;
}

/* ---- traces.c ---- */

void record_trace(Thread *t, const Value *throwable);

/* Counts from the top, and passes over reflection and method handles. NULL past the last. */
const Method *caller_at(const Thread *t, unsigned depth);

/* ---- calls.c ---- */

/* One `Value *` for the receiver, if there is one, and for each parameter. */
#define WITH(...) ((const Value *const[]){__VA_ARGS__})
#define INTEGER(value) (&(const Value){.integer = (value)})
#define NULL_OBJECT (&(const Value){.object = NULL})

Value call_method(Thread *t, Method *method, const Value *const *arguments);
bool try_method(Thread *t, Method *method, const Value *const *arguments, Value *result);

/* `class` is one of java.base's, and is initialised first. */
Value call_static(Thread *t, const char *class, const char *name, const char *descriptor,
                  const Value *const *arguments);
Value call_virtual(Thread *t, const char *class, const char *name, const char *descriptor,
                   const Value *const *arguments);
Object *construct(Thread *t, const char *class, const char *descriptor,
                  const Value *const *arguments);

/* A primitive in its wrapper, and back again with widening. The second returns false if it does not
 * fit. */
Object *box(Thread *t, char type, Value value);
bool unbox(Object *wrapper, char type, Value *value);
bool widen(char from, char to, Value *value);

/* ---- threads.c ---- */

/* `body` ends the process. */
_Noreturn void run_main_thread(void *(*body)(void *unused));
Thread *attach_main_thread(void);
void start_java_thread(Thread *t, const Value *object, void (*body)(Thread *t, void *unused));
void adopt_thread_object(Thread *t, Object *object);
void end_java_thread(Thread *t);
void wait_for_other_threads(Thread *t);

void enter_monitor(Thread *t, Object *object);
void exit_monitor(Thread *t, Object *object);

/* ---- names.c ---- */

void names_start(void);

/* ---- signals.c ---- */

void signals_start(Thread *t, const Value *group);

/* ---- references.c ---- */

void references_start(Thread *t);
Object *get_referent(Thread *t, Object *reference);
void set_referent(Thread *t, const Value *reference, const Value *referent);

/* Returns the object. */
Object *register_finalizer(Thread *t, Object *object);

/* ---- boot.c ---- */

/* Starts the JDK by `vm.settings`, on this thread, which needs 8 MiB of stack. Failure is fatal. */
Thread *start_vm(void);
_Noreturn void run_vm(void);

/* ---- Native methods ---- */

/* The arguments are as a frame has them, so a long or a double takes two slots. */
typedef Value (*NativeFunction)(Thread *t, Value *args);

typedef struct Native {
    const char *class, *name; /* the class's name is without its package, or any outer class */
    NativeFunction function;
    const struct Native *next;
} Native;

void add_native(Native *native);
NativeFunction find_native(const Method *method);

#define BIND_NATIVE(class, name, function)                                \
    __attribute__((constructor)) static void add_##class##_##name(void) { \
        static Native native = {#class, #name, function, NULL};           \
        add_native(&native);                                              \
    }

#define NATIVE_FUNCTION(name) \
    static Value name(__attribute__((unused)) Thread *t, __attribute__((unused)) Value *args)

#define NATIVE(class, name)                  \
    NATIVE_FUNCTION(class##_##name);         \
    BIND_NATIVE(class, name, class##_##name) \
    NATIVE_FUNCTION(class##_##name)

/* For one whose result is zero, false, null or void, and which has nothing to do in this VM. */
Value do_nothing(Thread *t, Value *args);
#define EMPTY_NATIVE(class, name) BIND_NATIVE(class, name, do_nothing)

#endif
