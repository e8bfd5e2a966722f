/* Classes and their members. All of this lies in the kit's method area.
 *
 * The collector does not look at a pointer from one class to another. What keeps the other alive is
 * that it is a superclass, or was added to this one's loader when it was resolved. */
#ifndef JVM_CLASS_H
#define JVM_CLASS_H

#include "vm/vm.h"

enum {
    ACC_PUBLIC = 0x1,
    ACC_PRIVATE = 0x2,
    ACC_PROTECTED = 0x4,
    ACC_STATIC = 0x8,
    ACC_FINAL = 0x10,
    ACC_SYNCHRONIZED = 0x20,
    ACC_SUPER = 0x20,
    ACC_VOLATILE = 0x40,
    ACC_VARARGS = 0x80,
    ACC_NATIVE = 0x100,
    ACC_INTERFACE = 0x200,
    ACC_ABSTRACT = 0x400,
    ACC_MODULE = 0x8000,
};

typedef enum {
    TAG_UTF8 = 1,
    TAG_INTEGER = 3,
    TAG_FLOAT,
    TAG_LONG,
    TAG_DOUBLE,
    TAG_CLASS,
    TAG_STRING,
    TAG_FIELD,
    TAG_METHOD,
    TAG_INTERFACE_METHOD,
    TAG_NAME_AND_TYPE,
    TAG_METHOD_HANDLE = 15,
    TAG_METHOD_TYPE,
    TAG_DYNAMIC,
    TAG_CALL_SITE,
} Tag;

typedef struct Constant {
    uint8_t tag;
    uint16_t first, second; /* other constants, mostly */
    uint16_t slot;          /* in the kit's constants, if it stands for an object */
    union {
        const char *text;
        int64_t number;
        void *resolved; /* a class, a field or a method */
    };
} Constant;

/* Reading past the end throws ClassFormatError. */
typedef struct Reader {
    Thread *thread;
    const char *class_name;
    const uint8_t *next, *end;
} Reader;

/* Their count, and then each one's name, length and bytes. */
typedef const uint8_t *Attributes;

struct Field {
    Class *owner;
    const char *name, *descriptor;
    Attributes attributes; /* NULL for one that the VM has added */
    uintptr_t offset;      /* or for a static one, its address */
    uint16_t flags;
    bool is_referent;
};

/* The signature-polymorphic methods. Those of the first kind are linked by java.lang.invoke. */
typedef enum {
    NOT_POLYMORPHIC,
    POLYMORPHIC,
    INVOKE_BASIC,
    LINK_TO_TARGET,
    LINK_TO_OVERRIDE
} Polymorphism;

struct Method {
    const struct Instruction *entry; /* NULL until it has been translated */
    Class *owner;
    uint32_t local_count, operand_count; /* of its frame, once it has been */
    struct Code *code;
    const char *name, *descriptor;
    Attributes attributes, code_attributes;
    const uint8_t *bytecode, *handlers;
    uint16_t bytecode_length, handler_count, max_locals, max_stack;
    uint16_t flags, argument_slots;
    uint32_t index; /* in the virtual table, or among an interface's methods */
    uint8_t polymorphism;
};

typedef struct ClassFile {
    const char *name;
    Constant *constants;
    Field *fields;
    Method *methods;
    const uint8_t *interfaces;
    Attributes attributes;
    uint32_t field_count;
    uint16_t constant_count, object_constants, method_count, interface_count;
    uint16_t version, flags, this_index, super_index;
} ClassFile;

/* An interface, and what each of its methods stands for in one class. Those are found when first
 * called. */
typedef struct Implementation {
    Class *interface;
    Method **methods;
} Implementation;

typedef enum { LOADED, INITIALIZING, INITIALIZED, FAILED } ClassState;

struct Class {
    tn_class kit;
    Method **vtable;
    Class **ancestors; /* from Object down to this */
    uint32_t depth, vtable_length, implemented_count;
    Implementation *implemented;
    Class *element, *array; /* of an array; and the array of this, once there is one */
    const char *name;
    tn_loader *loader; /* which resolves its names. Unless it is hidden, that is also its owner. */
    uint8_t state;
    char type; /* the first letter of its descriptor */
    bool hidden, has_finalizer;
    Thread *initializer;
    const char *origin; /* as in Bytes */
    Class *nest_host;
    struct Failure *failures; /* see constants.c */
    Class *next_early;        /* see loading.c */
    ClassFile file;
};

static inline Class *super_of(const Class *class) { return (Class *)class->kit.super; }
static inline Object *mirror_of(const Class *class) { return class ? class->kit.object : NULL; }
static inline Class *class_in(Object *mirror) { return FIELD(Class *, mirror, "vm class"); }
static inline Object *loader_object_of(const Class *class) {
    return tn_loader_object(class->loader);
}
static inline bool is_interface(const Class *class) { return class->file.flags & ACC_INTERFACE; }
static inline bool is_reference_type(char type) { return type == 'L' || type == '['; }
static inline bool is_wide_type(char type) { return type == 'J' || type == 'D'; }
static inline bool is_primitive(const Class *class) { return !is_reference_type(class->type); }
static inline bool is_boot_class(const Class *class) { return class->loader == vm.boot_loader; }

#define FOR_EACH_METHOD(each, class)           \
    for (Method *each = (class)->file.methods; \
         each != (class)->file.methods + (class)->file.method_count; each++)
#define FOR_EACH_FIELD(each, class)          \
    for (Field *each = (class)->file.fields; \
         each != (class)->file.fields + (class)->file.field_count; each++)

static inline uint16_t u2_at(const uint8_t *bytes) { return (uint16_t)(bytes[0] << 8 | bytes[1]); }
static inline uint32_t u4_at(const uint8_t *bytes) {
    return (uint32_t)u2_at(bytes) << 16 | u2_at(bytes + 2);
}

/* ---- descriptors.c ---- */

/* The end of the type that starts here, or NULL if there is none. */
const char *skip_type(const char *descriptor);

/* The slots that a method's parameters take, or -1 if the descriptor is wrong. */
int parameter_slots(const char *descriptor);
const char *return_type_of(const char *descriptor);
bool is_class_name(const char *name);

#define FOR_EACH_PARAMETER(each, descriptor) \
    for (const char *each = (descriptor) + 1; *each != ')'; each = skip_type(each))

/* In scratch memory: as Class.getName has it, as a descriptor, and as messages have a type or a
 * method. */
char *java_name(Thread *t, const Class *class);
char *descriptor_of(Thread *t, const Class *class);
char *type_in_words(Thread *t, const char *descriptor);
char *method_in_words(Thread *t, const Class *class, const char *name, const char *descriptor);

/* ---- classfile.c ---- */

/* Takes its memory from `owner`; or with NULL takes scratch memory, and checks what it reads. */
ClassFile parse_class(Thread *t, const char *name, const uint8_t *bytes, size_t length,
                      Class *owner, bool boot);

_Noreturn void throw_bad_format(Thread *t, const char *class_name, const char *fault);
const uint8_t *read_bytes(Reader *from, size_t count);
static inline uint8_t read_u1(Reader *from) { return *read_bytes(from, 1); }
static inline uint16_t read_u2(Reader *from) { return u2_at(read_bytes(from, 2)); }

/* These throw ClassFormatError unless the constant has that tag. */
Constant *constant_at(Thread *t, const ClassFile *file, unsigned index, Tag tag);
const char *text_at(Thread *t, const ClassFile *file, unsigned index);
const char *class_name_at(Thread *t, const ClassFile *file, unsigned index);

Attributes read_attributes(const ClassFile *file, Reader *in);

/* The reader's `next` is NULL if there is no such attribute. */
Reader find_attribute(Thread *t, const ClassFile *file, Attributes attributes, const char *name);
bool has_annotation(Thread *t, const Method *method, const char *descriptor);

/* ---- classpath.c ---- */

typedef struct Bytes {
    const uint8_t *start; /* in scratch memory; NULL if there is no such file */
    size_t length;
    const char *origin; /* its entry of the class path, if any */
} Bytes;

void open_class_paths(void);
Bytes read_boot_class(Thread *t, const char *name);
Bytes read_app_class(Thread *t, const char *name);

/* ---- define.c ---- */

typedef struct Definition {
    tn_loader *loader;
    const char *name; /* or NULL for whatever the bytes say */
    Bytes bytes;
    bool hidden, kept_by_loader;
    const struct Definition *outer;
} Definition;

/* The class is in a local handle, and no loader knows it yet. */
Class *define_class(Thread *t, Definition *what);
Class *array_of(Thread *t, Class *element);
Class *define_primitive(Thread *t, const char *name, char type);

/* ---- mirrors.c ---- */

void give_mirror(Thread *t, Class *class);

/* For the classes that were loaded before java.lang.Class was, or java.base had a Module. */
void complete_early_mirrors(Thread *t);

/* ---- hierarchy.c ---- */

/* Fills in the ancestors, the virtual table and the interfaces. */
void inherit(Thread *t, Class *class, Class **interfaces, size_t count);
bool is_subtype_slowly(const Class *class, const Class *of);

static inline bool is_subtype(const Class *class, const Class *of) {
    return class == of || (of->depth < class->depth && class->ancestors[of->depth] == of) ||
           is_subtype_slowly(class, of);
}

/* For one of java.base's that may not have been loaded. It loads nothing, so it cannot fail. */
bool extends_named(const Class *class, const char *name);

static inline bool is_instance(const Object *object, const Class *of) {
    return object && is_subtype(object->class, of);
}

/* These return NULL if there is none. The second and third search as resolution does. */
Method *declared_method(const Class *class, const char *name, const char *descriptor);
Method *find_method(const Class *class, const char *name, const char *descriptor);
Field *find_field(const Class *class, const char *name, const char *descriptor);

/* Whether a call of it never depends on the receiver's class. */
bool is_bound_statically(const Method *method);

/* The method that a call runs for a receiver of this class. */
Method *select_method(Thread *t, const Class *receiver, Method *method);
Method *selected_so_far(const Class *receiver, Method *method);

/* ---- loading.c ---- */

/* The application loader's class, if it can be had without asking that loader. */
Class *find_on_class_path(Thread *t, const char *name);

/* The first returns NULL where the second throws NoClassDefFoundError. */
Class *find_class(Thread *t, tn_loader *loader, const char *name);
Class *load_class(Thread *t, tn_loader *loader, const char *name);
Class *load_type(Thread *t, tn_loader *loader, const char *descriptor);

/* One of java.base's, initialised. */
Class *boot_class(Thread *t, const char *name);

/* `object` is a ClassLoader or null. */
tn_loader *loader_in(Thread *t, const Value *object);
Class *add_to_loader(Thread *t, tn_loader *loader, Class *class);

/* ---- initialize.c ---- */

void initialize_slowly(Thread *t, Class *class);

static inline bool is_initialized(const Class *class) {
    return ACQUIRE(class->state) == INITIALIZED;
}

static inline Class *initialized(Thread *t, Class *class) {
    if (!is_initialized(class)) initialize_slowly(t, class);
    return class;
}

/* ---- constants.c ---- */

typedef struct MemberText {
    const char *name, *descriptor;
} MemberText;

MemberText member_text(Thread *t, const Class *class, unsigned name_and_type);

/* Calls `resolver`, unless that has thrown a LinkageError for this constant before. Then it throws
 * the same again, as JVMS 5.4.3 requires. */
typedef void *(*Resolver)(Thread *t, Class *from, unsigned index);
void *resolve_unless_failed(Thread *t, Class *from, unsigned index, Resolver resolver);

Class *resolve_class(Thread *t, Class *from, unsigned index);
Field *resolve_field(Thread *t, Class *from, unsigned index);
Method *resolve_method(Thread *t, Class *from, unsigned index);

/* The slot that holds a string, class or other object that the constant stands for. A dynamic one
 * that is a primitive is boxed. */
void **resolve_object(Thread *t, Class *from, unsigned index);

Class *nest_host_of(Thread *t, Class *class);

/* ---- method_handles.c ---- */

Object *method_type_for(Thread *t, Class *from, const char *descriptor);
Object *link_handle_constant(Thread *t, Class *from, const Constant *handle);
Object *link_dynamic_constant(Thread *t, Class *from, unsigned index);

/* A call that java.lang.invoke has linked, or one of its intrinsics. */
typedef struct LinkedCall {
    Method *target;
    void **appendix; /* an argument to add, or NULL */
} LinkedCall;

LinkedCall *link_call_site(Thread *t, Class *from, unsigned index);
LinkedCall *link_polymorphic_call(Thread *t, Class *from, Method *method, const char *descriptor);
Method *member_target(Object *member_name);
Method *handle_target(Object *method_handle);

/* ---- natives/ ---- */

/* `mirror` is a reflected Method or Constructor, and a Field. */
Method *method_in(Object *mirror);
Field *field_in(Object *mirror);
Array *parameter_mirrors(Thread *t, Class *from, const char *descriptor);
Array *listed_mirrors(Thread *t, Class *from, Reader in);
Object *instantiate(Thread *t, Class *class);
Array *new_array_of(Thread *t, const char *boot_element, int64_t length);

/* Whether not even reflection may change it. */
bool is_trusted_final(const Field *field);

/* What Unsafe takes as the field's offset. */
int64_t unsafe_offset(const Field *field);

#endif
