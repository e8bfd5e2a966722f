/* The VM's half of java.lang.invoke: it hands call sites and constants to MethodHandleNatives to
 * link, and resolves the MemberNames that that makes. A MemberName's `clazz` keeps its target
 * alive. */
#include "classes/class.h"

#define NATIVES "java/lang/invoke/MethodHandleNatives"
#define OBJECT "Ljava/lang/Object;"
#define CLASS "Ljava/lang/Class;"
#define STRING "Ljava/lang/String;"
#define MEMBER_NAME "Ljava/lang/invoke/MemberName;"

enum {
    GET_FIELD = 1,
    GET_STATIC,
    PUT_FIELD,
    PUT_STATIC,
    INVOKE_VIRTUAL,
    INVOKE_STATIC,
    INVOKE_SPECIAL,
    NEW_INVOKE_SPECIAL,
    INVOKE_INTERFACE
};

/* A MemberName's flags, besides the member's modifiers. */
enum {
    IS_METHOD = 1 << 16,
    IS_CONSTRUCTOR = 1 << 17,
    IS_FIELD = 1 << 18,
    CALLER_SENSITIVE = 1 << 20,
    TRUSTED_FINAL = 1 << 21,
    KIND_SHIFT = 24
};

Method *member_target(Object *member_name) { return FIELD(Method *, member_name, "vm target"); }

Method *handle_target(Object *method_handle) {
    Object *form = FIELD(Object *, method_handle, "form");
    return member_target(tn_load(&FIELD(Object *, form, "vmentry")));
}

/* ---- Linking ---- */

static Value *keep_mirror(Thread *t, const Class *class) { return keep(t, mirror_of(class)); }

Object *method_type_for(Thread *t, Class *from, const char *descriptor) {
    return call_static(t, NATIVES, "findMethodHandleType",
                       "(" CLASS "[" CLASS ")Ljava/lang/invoke/MethodType;",
                       WITH(keep_mirror(t, load_type(t, from->loader, return_type_of(descriptor))),
                            keep(t, parameter_mirrors(t, from, descriptor))))
        .object;
}

static Value *keep_type(Thread *t, Class *from, const char *descriptor) {
    return *descriptor == '(' ? keep(t, method_type_for(t, from, descriptor))
                              : keep_mirror(t, load_type(t, from->loader, descriptor));
}

Object *link_handle_constant(Thread *t, Class *from, const Constant *handle) {
    const Constant *member = &from->file.constants[handle->second];
    MemberText text = member_text(t, from, member->second);
    return call_static(t, NATIVES, "linkMethodHandleConstant",
                       "(" CLASS "I" CLASS STRING OBJECT ")Ljava/lang/invoke/MethodHandle;",
                       WITH(keep_mirror(t, from), INTEGER(handle->first),
                            keep_mirror(t, resolve_class(t, from, member->first)),
                            keep(t, interned_text(t, text.name)),
                            keep_type(t, from, text.descriptor)))
        .object;
}

static Object *static_argument(Thread *t, Class *from, unsigned index) {
    const Constant *constant =
        index < from->file.constant_count ? &from->file.constants[index] : NULL;
    if (!constant || constant->tag < TAG_INTEGER || constant->tag > TAG_DOUBLE)
        return *resolve_object(t, from, index);
    return box(t, "IFJD"[constant->tag - TAG_INTEGER], of_integer(constant->number));
}

/* The arguments that linking a call site and a dynamic constant share. */
typedef struct Bootstrap {
    const Value *caller, *method, *name, *type, *arguments;
} Bootstrap;

static Bootstrap bootstrap_for(Thread *t, Class *from, const Constant *site) {
    check_c_stack(t);
    Reader in = find_attribute(t, &from->file, from->file.attributes, "BootstrapMethods");
    if (!in.next || site->first >= read_u2(&in))
        throw_bad_format(t, from->name, "Missing bootstrap method");
    for (unsigned i = 0; i < site->first; i++) {
        read_u2(&in);
        read_bytes(&in, (size_t)2 * read_u2(&in));
    }
    unsigned handle = read_u2(&in);
    constant_at(t, &from->file, handle, TAG_METHOD_HANDLE);
    MemberText text = member_text(t, from, site->second);
    Bootstrap made = {keep_mirror(t, from), keep(t, *resolve_object(t, from, handle)),
                      keep(t, interned_text(t, text.name)), keep_type(t, from, text.descriptor),
                      keep(t, new_array(t, vm.object_array, read_u2(&in)))};
    for (int64_t i = 0; i < made.arguments->array->length; i++)
        SET_ELEMENT(t, made.arguments->array, i, static_argument(t, from, read_u2(&in)));
    return made;
}

Object *link_dynamic_constant(Thread *t, Class *from, unsigned index) {
    Bootstrap with = bootstrap_for(t, from, &from->file.constants[index]);
    return call_static(
               t, NATIVES, "linkDynamicConstant",
               "(" OBJECT "I" OBJECT OBJECT OBJECT OBJECT ")" OBJECT,
               WITH(with.caller, INTEGER(index), with.method, with.name, with.type, with.arguments))
        .object;
}

static void **add_constant(Thread *t, Class *owner, const Value *value) {
    void **slot = IN_METHOD_AREA(t, tn_class_add_constant(t->gc, &owner->kit));
    tn_store(t->gc, slot, value->object);
    return slot;
}

static LinkedCall *linked_call(Thread *t, Class *from, Object *invoker,
                               const Value *appendix_holder) {
    const Value *member = keep(t, invoker),
                *appendix = keep(t, *ELEMENTS(Object *, appendix_holder->array));
    LinkedCall *call = class_memory(t, from, 1, sizeof *call);
    call->target = member_target(*add_constant(t, from, member));
    if (appendix->object) call->appendix = add_constant(t, from, appendix);
    return call;
}

static void *bootstrap_call_site(Thread *t, Class *from, unsigned index) {
    Bootstrap with = bootstrap_for(t, from, &from->file.constants[index]);
    const Value *appendix = keep(t, new_array(t, vm.object_array, 1));
    Object *invoker =
        call_static(t, NATIVES, "linkCallSite",
                    "(" OBJECT "I" OBJECT OBJECT OBJECT OBJECT "[" OBJECT ")" MEMBER_NAME,
                    WITH(with.caller, INTEGER(index), with.method, with.name, with.type,
                         with.arguments, appendix))
            .object;
    return linked_call(t, from, invoker, appendix);
}

LinkedCall *link_call_site(Thread *t, Class *from, unsigned index) {
    return resolve_unless_failed(t, from, index, bootstrap_call_site);
}

LinkedCall *link_polymorphic_call(Thread *t, Class *from, Method *method, const char *descriptor) {
    if (method->polymorphism != POLYMORPHIC) {
        LinkedCall *call = class_memory(t, from, 1, sizeof *call);
        call->target = method;
        return call;
    }
    const Value *appendix = keep(t, new_array(t, vm.object_array, 1));
    Object *invoker =
        call_static(
            t, NATIVES, "linkMethod", "(" CLASS "I" CLASS STRING OBJECT "[" OBJECT ")" MEMBER_NAME,
            WITH(keep_mirror(t, from), INTEGER(INVOKE_VIRTUAL), keep_mirror(t, method->owner),
                 keep(t, interned_text(t, method->name)), keep_type(t, from, descriptor), appendix))
            .object;
    return linked_call(t, from, invoker, appendix);
}

/* ---- MemberNames ---- */

static void set_member(Thread *t, const Value *member, const Class *owner, void *target,
                       int flags) {
    SET_FIELD(t, member->object, "clazz", mirror_of(owner));
    FIELD(void *, member->object, "vm target") = target;
    FIELD(int32_t, member->object, "flags") = flags;
}

static void set_field_member(Thread *t, const Value *member, Field *field, bool setter) {
    int kind =
        (field->flags & ACC_STATIC ? GET_STATIC : GET_FIELD) + (setter ? PUT_FIELD - GET_FIELD : 0);
    set_member(t, member, field->owner, field,
               field->flags | IS_FIELD | (is_trusted_final(field) ? TRUSTED_FINAL : 0) |
                   kind << KIND_SHIFT);
}

/* A default method that is called through a class counts as that class's. */
static void set_method_member(Thread *t, const Value *member, const Class *through, Method *method,
                              bool special) {
    const Class *owner = method->owner;
    bool of_interface = is_interface(owner) && is_interface(through);
    int kind = method->flags & ACC_STATIC               ? INVOKE_STATIC
               : special || is_bound_statically(method) ? INVOKE_SPECIAL
               : of_interface                           ? INVOKE_INTERFACE
                                                        : INVOKE_VIRTUAL;
    if (kind == INVOKE_VIRTUAL && is_interface(owner)) owner = through;
    bool sensitive = has_annotation(t, method, "Ljdk/internal/reflect/CallerSensitive;");
    set_member(t, member, owner, method,
               method->flags | (*method->name == '<' ? IS_CONSTRUCTOR : IS_METHOD) |
                   (sensitive ? CALLER_SENSITIVE : 0) | kind << KIND_SHIFT);
}

NATIVE(MethodHandleNatives, init) {
    if (same_text(args[1].object->class->name, "java/lang/reflect/Field")) {
        set_field_member(t, &args[0], field_in(args[1].object), false);
        return NOTHING;
    }
    Method *method = method_in(args[1].object);
    if (!method->polymorphism) set_method_member(t, &args[0], method->owner, method, false);
    return NOTHING;
}

/* `type` is a String, a Class or a MethodType. None of this is a safepoint. */
static const char *descriptor_in(Thread *t, Object *type) {
    if (type->class == vm.string) return name_in(t, type);
    if (type->class == vm.class) return descriptor_of(t, class_in(type));
    const Array *parameters = FIELD(Array *, type, "ptypes");
    const char *text = "(";
    for (int64_t i = 0; i < parameters->length; i++)
        text = scratch_text(t, "%s%s", text, descriptor_in(t, ELEMENTS(Object *, parameters)[i]));
    return scratch_text(t, "%s)%s", text, descriptor_in(t, FIELD(Object *, type, "rtype")));
}

NATIVE(MethodHandleNatives, resolve) {
    Object *member = args[0].object;
    if (member_target(member)) return args[0];
    Class *class = class_in(FIELD(Object *, member, "clazz"));
    const char *name = name_in(t, FIELD(Object *, member, "name")),
               *descriptor = descriptor_in(t, FIELD(Object *, member, "type"));
    int flags = FIELD(int32_t, member, "flags"), kind = flags >> KIND_SHIFT & 0xf;
    Field *field = flags & IS_FIELD ? find_field(class, name, descriptor) : NULL;
    Method *method = flags & IS_FIELD || same_text(name, "<clinit>")
                         ? NULL
                         : find_method(class, name, descriptor);
    bool misfit = method && (!(method->flags & ACC_STATIC) == (kind == INVOKE_STATIC) ||
                             (kind == INVOKE_INTERFACE && !is_interface(class)) ||
                             (kind == INVOKE_VIRTUAL && is_interface(class)));
    if (method && method->polymorphism == POLYMORPHIC) method = NULL;
    if (field) set_field_member(t, &args[0], field, kind == PUT_FIELD || kind == PUT_STATIC);
    if (method && !misfit) set_method_member(t, &args[0], class, method, kind == INVOKE_SPECIAL);
    if (field || (method && !misfit)) return args[0];

    if (args[3].integer) return NOTHING;
    if (flags & IS_FIELD) throw_new(t, "NoSuchFieldError", "%s", name);
    throw_new(t, misfit ? "IncompatibleClassChangeError" : "NoSuchMethodError", "'%s'",
              method_in_words(t, class, name, descriptor));
}

NATIVE(MethodHandleNatives, expand) {
    bool is_field = FIELD(int32_t, args[0].object, "flags") & IS_FIELD;
    const Method *method = member_target(args[0].object);
    const Field *field = (const void *)method;
    if (!FIELD(Object *, args[0].object, "name"))
        SET_FIELD(t, args[0].object, "name",
                  interned_text(t, is_field ? field->name : method->name));
    if (!FIELD(Object *, args[0].object, "type"))
        SET_FIELD(t, args[0].object, "type",
                  new_string(t, is_field ? field->descriptor : method->descriptor));
    return NOTHING;
}

NATIVE(MethodHandleNatives, objectFieldOffset) {
    return of_integer(unsafe_offset((const void *)member_target(args[0].object)));
}
BIND_NATIVE(MethodHandleNatives, staticFieldOffset, MethodHandleNatives_objectFieldOffset)

NATIVE(MethodHandleNatives, staticFieldBase) {
    return of_object(FIELD(Object *, args[0].object, "clazz"));
}

NATIVE(MethodHandleNatives, setCallSiteTargetVolatile) {
    tn_exchange(t->gc, &FIELD(void *, args[0].object, "target"), args[1].object);
    return NOTHING;
}
BIND_NATIVE(MethodHandleNatives, setCallSiteTargetNormal,
            MethodHandleNatives_setCallSiteTargetVolatile)

/* No code is compiled, so none depends on a call site. */
EMPTY_NATIVE(MethodHandleNatives, clearCallSiteContext)
