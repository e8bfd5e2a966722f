/* The runtime kit: the memory of a language runtime that lies outside its objects. Each part stands
 * alone, and docs/runtime.md shows them at work.
 *
 * A `_new` function is a safepoint, and returns NULL if there is no memory. What it makes is a heap
 * object that never moves, and must be kept reachable, unless it has a `_free` function. */
#ifndef TENURE_RUNTIME_H
#define TENURE_RUNTIME_H

#include <tenure.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Interning ------------------------------------------------------------------------------ */

/* A set of canonical objects, which any thread may use. It keeps none of them alive. */
typedef struct tn_interner tn_interner;

/* Tells whether an object in the set equals `key`. It must not reach a safepoint. */
typedef bool (*tn_equal_fn)(const void *object, const void *key);

TN_API tn_interner *tn_interner_new(tn_thread *self);

/* The object in the set that equals this one, which is added if there is none. NULL if there is no
 * memory. Safepoint. */
TN_API void *tn_intern(tn_thread *self, tn_interner *set, void *object, uint32_t hash,
                       tn_equal_fn equal);

/* The same without adding, so the key can be of any form. It takes no lock. */
TN_API void *tn_interned(tn_thread *self, const tn_interner *set, const void *key, uint32_t hash,
                         tn_equal_fn equal);

TN_API uint32_t tn_hash_bytes(const void *bytes, size_t count);

/* ---- The method area ------------------------------------------------------------------------ */

/* An area holds loaders, a loader holds classes, and a class holds its statics, constants and code.
 * All are heap objects. An instance keeps its class alive, and a class its superclass and its
 * loader, so the classes that a loader knows are unloaded together when nothing leads to any of
 * them. */
typedef struct tn_area tn_area;
typedef struct tn_loader tn_loader;

/* An interned name. Equal texts give the same symbol, for as long as anything refers to it. */
typedef struct tn_symbol {
    uint32_t hash, length;
    __extension__ char text[]; /* followed by a null */
} tn_symbol;

/* The start of the runtime's own record of a class, in which the rest is not scanned. An instance's
 * first word is the address of its class. */
typedef struct tn_class {
    tn_type instances;
    const tn_symbol *name;
    struct tn_class *super;
    tn_loader *loader;
    void *object;     /* the runtime's class object. It and the next two are set with tn_store. */
    void **statics;   /* those that are references; the others fit in tn_class_allocate */
    void **constants; /* objects, symbols and classes */
    struct tn_class_memory *memory; /* the rest is the library's */
    struct tn_class_charge *charge;
    const uint64_t *references; /* a bit for each word of an instance */
    size_t instance_size;
    tn_type permanent_instances; /* replaces `instances` once a permanent loader knows the class */
} tn_class;

typedef struct tn_class_layout {
    const char *name;
    tn_class *super;          /* instances have its references too */
    size_t record_size;       /* of the runtime's record, if it is more than a tn_class */
    size_t instance_size;     /* with the first word; for an array, the offset of its elements */
    const size_t *references; /* the offsets of those that this class adds; must not move */
    size_t reference_count;
    tn_type element; /* for an array */
    size_t static_count, constant_count;
} tn_class_layout;

/* Classes may take `limit` bytes, or with zero, any part of the heap. */
TN_API tn_area *tn_area_new(tn_thread *self, size_t limit);

typedef struct tn_area_stats {
    size_t used_bytes, limit;
    uint64_t classes_made, classes_unloaded;
    uint64_t refusals; /* of memory, by the area's own limit */
} tn_area_stats;

TN_API tn_area_stats tn_area_stats_of(const tn_area *area);

/* Safepoint. */
TN_API const tn_symbol *tn_symbol_new(tn_thread *self, tn_area *area, const char *text,
                                      size_t length);

/* `object` is the runtime's loader object, or NULL; the loader keeps it alive. A permanent loader
 * is a root, and the collector need not look at the first word of instances of the classes that it
 * defined and knows. */
TN_API tn_loader *tn_loader_new(tn_thread *self, tn_area *area, void *object, bool permanent);
TN_API void *tn_loader_object(const tn_loader *loader);

/* Makes a class known to a loader by its name, and keeps it as long as the loader; it may be one
 * that another loader defined. Returns the class that has the name, which is an earlier one if
 * there was one, or NULL if there is no memory. Safepoint. */
TN_API tn_class *tn_loader_add(tn_thread *self, tn_loader *loader, tn_class *added);
TN_API tn_class *tn_loader_find(tn_thread *self, const tn_loader *loader, const char *name);

/* A bad layout also gives NULL, after naming the mistake on standard error. At the area's limit
 * these three collect, and give up soft references, before they fail. */
TN_API tn_class *tn_class_new(tn_thread *self, tn_loader *loader, const tn_class_layout *layout);

/* Zeroed memory that is not scanned, never moves, and goes with the class. Safepoint. */
TN_API void *tn_class_allocate(tn_thread *self, tn_class *owner, size_t bytes);

/* The same for one more constant, which is set with tn_store. Safepoint. */
TN_API void **tn_class_add_constant(tn_thread *self, tn_class *owner);

/* As tn_new and tn_new_array. The class must be reachable without the new object. */
TN_PATH void *tn_instance_new(tn_thread *self, tn_class *of);
TN_PATH void *tn_instance_new_array(tn_thread *self, tn_class *of, size_t length);

/* ---- VM stacks ------------------------------------------------------------------------------ */

typedef union tn_slot {
    void *reference;
    int64_t integer;
    double real;
} tn_slot;

/* Only the top frame may be changed, and that needs no barrier. */
typedef struct tn_frame {
    struct tn_frame *caller;
    const void *method;       /* these three are the runtime's */
    const void *pc;           /* where this frame is */
    const void *return_point; /* where its caller goes on */
    void *constants;          /* a reference, such as to the method's class */
    uint32_t slot_count;      /* its locals, and then room for its operands */
    uint32_t local_count;
    uint32_t operand_count; /* this and the tags after the slots are kept by tn_set and its kin */
    uint32_t tag_words;
    __extension__ tn_slot slots[];
} tn_frame;

/* What a frame holds at its pc. */
typedef struct tn_frame_map {
    const uint64_t *references; /* a bit for each slot */
    uint64_t dead_sites;        /* a bit for each site whose object will not be used again */
} tn_frame_map;

/* It runs under the rules for trace callbacks, but may read the memory of a class that the frame
 * keeps alive. */
typedef tn_frame_map (*tn_map_fn)(const tn_frame *frame);

typedef struct tn_stack {
    tn_frame *top;
    char *free;    /* the rest is the library's */
    char *limit;   /* a frame that would end above this takes the slow path */
    char *watched; /* and so does popping one at or below this */
    bool tagged;
} tn_stack;

/* A stack belongs to the thread that made it, which may have several. `map` says which slots hold
 * references; if it is NULL, each frame keeps tags instead. Until it frees the stack, the thread is
 * under tn_begin_polling. */
TN_API tn_stack *tn_stack_new(tn_thread *self, size_t bytes, tn_map_fn map);
TN_API void tn_stack_free(tn_stack *stack);

/* Returns NULL if the stack is full, and leaves it as it was. With tags, the slots start as zero
 * integers; with maps, they are not set. Safepoint. */
TN_PATH tn_frame *tn_frame_push(tn_stack *stack, const void *method, void *constants,
                                uint32_t locals, uint32_t operands);

/* Returns the caller's frame. */
TN_PATH tn_frame *tn_frame_pop(tn_stack *stack);

/* Lets a frame below the top be changed, until the next push. */
TN_API void tn_frame_reopen(tn_stack *stack, const tn_frame *frame);

/* For a stack with tags. A slot is a root only while the last value set in it was a reference, and
 * an operand only until it is popped. */
TN_PATH void tn_set(tn_frame *frame, uint32_t index, tn_slot value, bool is_reference);
TN_PATH bool tn_is_reference(const tn_frame *frame, uint32_t index);
TN_PATH void tn_push(tn_frame *frame, tn_slot value, bool is_reference);
TN_PATH tn_slot tn_pop(tn_frame *frame);

/* A local handle, for native code: a root that lasts until the top frame is popped. NULL if the
 * stack is full, though it has room for 512 after the last frame that fits. */
TN_API tn_handle *tn_local_new(tn_stack *stack, void *object);

/* Frees that handle and all later ones; or with NULL, all of the top frame's. */
TN_API void tn_locals_free(tn_stack *stack, tn_handle *first);

/* An instance that lasts until the top frame is popped, or the same site makes another. Sites are
 * numbered from 0 to 63 in each frame. Its address may be kept in slots, C variables and other such
 * objects that it outlasts, and `verify` reports it anywhere else. If there is no room, or it is
 * over 512 bytes, it is made on the heap. Safepoint. */
TN_API void *tn_frame_instance_new(tn_stack *stack, tn_class *of, unsigned site);

/* ---- Monitors ------------------------------------------------------------------------------- */

/* A flag that one thread can wait for, and any may raise. Zero it to start. It must not move. */
typedef struct tn_alarm {
    uint32_t word;
} tn_alarm;

TN_API void tn_alarm_raise(tn_alarm *alarm);

/* Returns whether it was raised. */
TN_API bool tn_alarm_clear(tn_alarm *alarm);

/* Waits until it is raised, which leaves it so, for up to this long or TN_FOREVER. Safepoint. */
TN_API bool tn_alarm_wait(tn_thread *self, tn_alarm *alarm, uint64_t nanoseconds);

/* A recursive lock and a wait set for every object. Only those in use take memory, and their
 * objects are roots. */
typedef struct tn_monitors tn_monitors;

TN_API tn_monitors *tn_monitors_new(tn_heap *heap);
TN_API void tn_monitors_free(tn_monitors *monitors);

/* Returns false if there is no memory. Safepoint. */
TN_API bool tn_monitor_enter(tn_thread *self, tn_monitors *monitors, void *object);

/* The same, but it also returns false rather than wait, and is no safepoint. */
TN_API bool tn_monitor_try_enter(tn_thread *self, tn_monitors *monitors, void *object);

/* These three return false if the thread does not hold the monitor. */
TN_API bool tn_monitor_exit(tn_thread *self, tn_monitors *monitors, void *object);
TN_API bool tn_monitor_notify(tn_thread *self, tn_monitors *monitors, void *object, bool all);
TN_API bool tn_monitor_is_held(tn_thread *self, tn_monitors *monitors, void *object);

typedef enum tn_waking { TN_NOTIFIED, TN_TIMED_OUT, TN_ALARMED, TN_NOT_HELD } tn_waking;

/* Lets go of the monitor, waits, and takes it again. `alarm` may be NULL. Safepoint. */
TN_API tn_waking tn_monitor_wait(tn_thread *self, tn_monitors *monitors, void *object,
                                 uint64_t nanoseconds, tn_alarm *alarm);

/* For a thread that is ending: lets go of every monitor that it holds, and returns how many. */
TN_API size_t tn_monitor_exit_all(tn_thread *self, tn_monitors *monitors);

/* ---- Counted objects ------------------------------------------------------------------------ */

/* Closes what the object holds, and releases the counted objects that it has retained. It runs
 * once, and may do anything but leave by a jump or switch fibers. */
typedef void (*tn_close_fn)(tn_thread *self, void *object);

/* The first member of a counted object. Its fields are the library's. */
typedef struct tn_counted {
    uint64_t count;
    tn_close_fn close;
    struct tn_counted *next;
} tn_counted;

/* An object with a count of one, which may move. It is closed when the count reaches zero, or as a
 * finalizer once it is unreachable, whichever comes first. */
TN_API void *tn_counted_new(tn_thread *self, tn_type type, tn_close_fn close);

/* Returns the object, or NULL if it has been closed or is NULL. So a weak reference is read with
 * `tn_retain(tn_ref_get(self, ref))`. */
TN_API void *tn_retain(void *object);

/* Objects that a `close` releases are closed after it returns, so a chain takes no stack. NULL is
 * ignored. Safepoint. */
TN_API void tn_release(tn_thread *self, void *object);

/* ---- The inline paths ----------------------------------------------------------------------- */

TN_API bool tn_stack_make_room(tn_stack *stack, size_t bytes, void **constants);
TN_API void tn_stack_leave_watched(tn_stack *stack);
TN_API __attribute__((noreturn)) void tn_frame_misused(const char *how);

TN_PATH void *tn_instance_new(tn_thread *self, tn_class *of) {
    tn_word *object = (tn_word *)tn_new(self, TN_LOAD_(of->instances));
    if (object) *object = (uintptr_t)of;
    return object;
}

TN_PATH void *tn_instance_new_array(tn_thread *self, tn_class *of, size_t length) {
    tn_word *object = (tn_word *)tn_new_array(self, TN_LOAD_(of->instances), length);
    if (object) *object = (uintptr_t)of;
    return object;
}

TN_PATH tn_frame *tn_frame_push(tn_stack *stack, const void *method, void *constants,
                                uint32_t locals, uint32_t operands) {
    size_t slots = (size_t)locals + operands, tag_words = stack->tagged ? (slots + 63) / 64 : 0,
           bytes = sizeof(tn_frame) + (slots + tag_words) * sizeof(tn_slot);
    if (TN_UNLIKELY_((uintptr_t)stack->free + bytes > (uintptr_t)stack->limit)) {
        void *held = constants;
        if (!tn_stack_make_room(stack, bytes, &held)) return NULL;
        constants = held;
    }
    tn_frame *frame = (tn_frame *)(void *)stack->free;
    frame->caller = stack->top;
    frame->method = method;
    frame->pc = frame->return_point = NULL;
    frame->constants = constants;
    frame->slot_count = (uint32_t)slots;
    frame->local_count = locals;
    frame->operand_count = 0;
    frame->tag_words = (uint32_t)tag_words;
    if (tag_words) __builtin_memset(frame->slots, 0, bytes - sizeof(tn_frame));
    stack->free = (char *)frame + bytes;
    stack->top = frame;
    return frame;
}

TN_PATH tn_frame *tn_frame_pop(tn_stack *stack) {
    tn_frame *frame = stack->top;
    if (TN_UNLIKELY_((uintptr_t)frame <= (uintptr_t)stack->watched)) tn_stack_leave_watched(stack);
    stack->free = (char *)frame;
    return stack->top = frame->caller;
}

TN_PATH void tn_set(tn_frame *frame, uint32_t index, tn_slot value, bool is_reference) {
    if (TN_UNLIKELY_(index >= frame->slot_count || !frame->tag_words))
        tn_frame_misused("a slot past the end of a frame was set, or one that has no tag");
    tn_word *tags = (tn_word *)(frame->slots + frame->slot_count) + index / 64;
    *tags = (*tags & ~((uintptr_t)1 << index % 64)) | (uintptr_t)is_reference << index % 64;
    frame->slots[index] = value;
}

TN_PATH bool tn_is_reference(const tn_frame *frame, uint32_t index) {
    return index < frame->slot_count && frame->tag_words &&
           ((const tn_word *)(frame->slots + frame->slot_count))[index / 64] >> index % 64 & 1;
}

TN_PATH void tn_push(tn_frame *frame, tn_slot value, bool is_reference) {
    tn_set(frame, frame->local_count + frame->operand_count++, value, is_reference);
}

TN_PATH tn_slot tn_pop(tn_frame *frame) {
    if (TN_UNLIKELY_(!frame->operand_count)) tn_frame_misused("a frame has no operand to pop");
    uint32_t index = frame->local_count + --frame->operand_count;
    tn_set(frame, index, frame->slots[index], false);
    return frame->slots[index];
}

#ifdef __cplusplus
}
#endif

#endif
