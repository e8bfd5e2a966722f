/* Reads class files. Their structure and the attributes of a simple shape are checked when they are
 * loaded, other attributes when they are used, and bytecode when it is translated. */
#include "classes/class.h"

#include <ctype.h>

enum { OLDEST_VERSION = 45, NEWEST_VERSION = 61 };

typedef struct Parser {
    Reader in;
    ClassFile file;
    Class *owner;
    bool boot;
} Parser;

/* Fields that the VM adds to classes of java.base. No Java source can have such names. */
static const struct {
    const char *class, *name, *descriptor;
} added_fields[] = {
    {"java/lang/Class", "vm class", "Ljava/lang/Object;"},
    {"java/lang/Class", "vm domain", "Ljava/lang/Object;"},
    {"java/lang/Class", "vm signers", "Ljava/lang/Object;"},
    {"java/lang/ClassLoader", "vm loader", "Ljava/lang/Object;"},
    {"java/lang/ClassLoader", "vm modules", "Ljava/lang/Object;"},
    {"java/lang/invoke/MemberName", "vm target", "J"},
};

enum { MOST_ADDED_FIELDS = 3 };

void throw_bad_format(Thread *t, const char *class_name, const char *fault) {
    throw_new(t, "ClassFormatError", "%s in class file %s", fault, class_name);
}

static void expect(const Parser *p, bool holds, const char *fault) {
    if (!holds) throw_bad_format(p->in.thread, p->in.class_name, fault);
}

const uint8_t *read_bytes(Reader *from, size_t count) {
    if (count > (size_t)(from->end - from->next))
        throw_new(from->thread, "ClassFormatError", "Truncated class file");
    from->next += count;
    return from->next - count;
}

static uint32_t read_u4(Reader *from) { return u4_at(read_bytes(from, 4)); }

static void *allocate(const Parser *p, size_t count, size_t size) {
    return p->owner ? class_memory(p->in.thread, p->owner, count, size)
                    : scratch(p->in.thread, count, size);
}

/* ---- Constants ---- */

Constant *constant_at(Thread *t, const ClassFile *file, unsigned index, Tag tag) {
    if (index >= file->constant_count || file->constants[index].tag != tag)
        throw_bad_format(t, file->name, scratch_text(t, "Invalid constant pool index %u", index));
    return &file->constants[index];
}

const char *text_at(Thread *t, const ClassFile *file, unsigned index) {
    return constant_at(t, file, index, TAG_UTF8)->text;
}

const char *class_name_at(Thread *t, const ClassFile *file, unsigned index) {
    return text_at(t, file, constant_at(t, file, index, TAG_CLASS)->first);
}

static bool is_modified_utf8(const uint8_t *next, const uint8_t *end) {
    while (next < end) {
        uint8_t lead = *next++;
        if (!lead || (lead >= 0x80 && lead < 0xc0) || lead >= 0xf0) return false;
        for (int more = (lead >= 0xc0) + (lead >= 0xe0); more; more--) {
            if (next == end || (*next++ & 0xc0) != 0x80) return false;
        }
    }
    return true;
}

/* The text is moved back over its length, which makes room for a null. */
static const char *read_text(Parser *p) {
    size_t length = read_u2(&p->in);
    const uint8_t *letters = read_bytes(&p->in, length);
    expect(p, p->owner || p->boot || is_modified_utf8(letters, letters + length),
           "Illegal UTF8 string in constant pool");
    char *text = memmove((char *)(uintptr_t)letters - 2, letters, length);
    text[length] = '\0';
    return text;
}

static void read_constant(Parser *p, Constant *into) {
    switch (into->tag = read_u1(&p->in)) {
    case TAG_UTF8: into->text = read_text(p); return;
    case TAG_INTEGER:
    case TAG_FLOAT: into->number = (int32_t)read_u4(&p->in); return;
    case TAG_LONG:
    case TAG_DOUBLE:
        into->number = (int64_t)((uint64_t)read_u4(&p->in) << 32);
        into->number |= read_u4(&p->in);
        return;
    case TAG_CLASS: into->first = read_u2(&p->in); return;
    case TAG_STRING:
    case TAG_METHOD_TYPE:
        into->first = read_u2(&p->in);
        into->slot = p->file.object_constants++;
        return;
    case TAG_METHOD_HANDLE:
    case TAG_DYNAMIC: into->slot = p->file.object_constants++; __attribute__((fallthrough));
    case TAG_FIELD:
    case TAG_METHOD:
    case TAG_INTERFACE_METHOD:
    case TAG_NAME_AND_TYPE:
    case TAG_CALL_SITE:
        into->first = into->tag == TAG_METHOD_HANDLE ? read_u1(&p->in) : read_u2(&p->in);
        into->second = read_u2(&p->in);
        return;
    default: expect(p, false, scratch_text(p->in.thread, "Unknown constant tag %u", into->tag));
    }
}

static void check_member(const Parser *p, const char *name, const char *descriptor, bool method) {
    bool special = method && (same_text(name, "<init>") || same_text(name, "<clinit>"));
    expect(p, *name && (special || !strpbrk(name, method ? "./;[<>" : "./;[")),
           "Illegal name of a field or method");
    const char *end = method ? NULL : skip_type(descriptor);
    expect(p,
           method ? parameter_slots(descriptor) >= 0 &&
                        (!special || *return_type_of(descriptor) == 'V')
                  : end && !*end,
           "Illegal signature");
}

static void check_name_and_type(const Parser *p, unsigned index, bool method) {
    Thread *t = p->in.thread;
    const Constant *pair = constant_at(t, &p->file, index, TAG_NAME_AND_TYPE);
    check_member(p, text_at(t, &p->file, pair->first), text_at(t, &p->file, pair->second), method);
}

static void check_constant(const Parser *p, const Constant *each) {
    Thread *t = p->in.thread;
    const ClassFile *file = &p->file;
    switch (each->tag) {
    case TAG_CLASS:
        expect(p, is_class_name(text_at(t, file, each->first)), "Illegal class name");
        break;
    case TAG_NAME_AND_TYPE: text_at(t, file, each->second); __attribute__((fallthrough));
    case TAG_STRING: text_at(t, file, each->first); break;
    case TAG_METHOD_TYPE:
        expect(p, parameter_slots(text_at(t, file, each->first)) >= 0, "Illegal signature");
        break;
    case TAG_FIELD:
    case TAG_METHOD:
    case TAG_INTERFACE_METHOD:
        constant_at(t, file, each->first, TAG_CLASS);
        __attribute__((fallthrough));
    case TAG_DYNAMIC:
    case TAG_CALL_SITE:
        check_name_and_type(p, each->second, each->tag != TAG_FIELD && each->tag != TAG_DYNAMIC);
        break;
    case TAG_METHOD_HANDLE:
        expect(p, each->first >= 1 && each->first <= 9, "Bad method handle kind");
        bool of_interface = each->second < file->constant_count &&
                            file->constants[each->second].tag == TAG_INTERFACE_METHOD;
        constant_at(t, file, each->second,
                    each->first <= 4 ? TAG_FIELD
                    : of_interface   ? TAG_INTERFACE_METHOD
                                     : TAG_METHOD);
        break;
    default: break;
    }
}

static void read_constants(Parser *p) {
    ClassFile *file = &p->file;
    file->constant_count = read_u2(&p->in);
    file->constants = allocate(p, file->constant_count, sizeof(Constant));
    for (unsigned i = 1; i < file->constant_count; i++) {
        read_constant(p, &file->constants[i]);
        i += file->constants[i].tag == TAG_LONG || file->constants[i].tag == TAG_DOUBLE;
    }
    for (unsigned i = 1; !p->owner && !p->boot && i < file->constant_count; i++)
        check_constant(p, &file->constants[i]);
}

/* ---- Attributes ---- */

Attributes read_attributes(const ClassFile *file, Reader *in) {
    Attributes start = in->next;
    for (unsigned count = read_u2(in); count; count--) {
        text_at(in->thread, file, read_u2(in));
        read_bytes(in, read_u4(in));
    }
    return start;
}

Reader find_attribute(Thread *t, const ClassFile *file, Attributes attributes, const char *name) {
    const uint8_t *next = attributes ? attributes + 2 : NULL;
    for (unsigned count = attributes ? u2_at(attributes) : 0; count; count--) {
        const uint8_t *end = next + 6 + u4_at(next + 2);
        if (same_text(file->constants[u2_at(next)].text, name))
            return (Reader){t, file->name, next + 6, end};
        next = end;
    }
    return (Reader){t, file->name, NULL, NULL};
}

/* A shape has a letter for each item of two bytes: T is the index of a text, C of a class and N of
 * a name and type, or in lower case that or zero; `@` is a position in the code, and `.` anything.
 * After `*`, the items repeat by a count. */
static void check_item(const Parser *p, char item, unsigned value, unsigned code_length) {
    if (item == '@') expect(p, value < code_length, "Invalid pc in an attribute");
    if (item == '@' || item == '.' || (!value && islower(item))) return;
    int kind = toupper(item);
    constant_at(p->in.thread, &p->file, value,
                kind == 'T'   ? TAG_UTF8
                : kind == 'C' ? TAG_CLASS
                              : TAG_NAME_AND_TYPE);
}

typedef enum { OF_CLASS = 1, OF_FIELD = 2, OF_METHOD = 4, OF_CODE = 8 } Holder;

static void check_attributes(const Parser *p, Attributes attributes, Holder holder,
                             unsigned code_length) {
    static const struct {
        const char *name, *shape;
        unsigned holders, since_version;
    } known[] = {{"SourceFile", "T", OF_CLASS, 45},
                 {"InnerClasses", "*Cct.", OF_CLASS, 45},
                 {"EnclosingMethod", "Cn", OF_CLASS, 49},
                 {"NestHost", "C", OF_CLASS, 55},
                 {"NestMembers", "*C", OF_CLASS, 55},
                 {"PermittedSubclasses", "*C", OF_CLASS, 61},
                 {"Signature", "T", OF_CLASS | OF_FIELD | OF_METHOD, 49},
                 {"Exceptions", "*C", OF_METHOD, 45},
                 {"LineNumberTable", "*@.", OF_CODE, 45},
                 {"LocalVariableTable", "*@.TT.", OF_CODE, 45}};
    for (size_t i = 0; !p->owner && !p->boot && i < COUNT_OF(known); i++) {
        if (!(known[i].holders & holder) || p->file.version < known[i].since_version) continue;
        Reader in = find_attribute(p->in.thread, &p->file, attributes, known[i].name);
        if (!in.next) continue;
        bool repeats = *known[i].shape == '*';
        for (unsigned count = repeats ? read_u2(&in) : 1; count; count--) {
            for (const char *item = known[i].shape + repeats; *item; item++)
                check_item(p, *item, read_u2(&in), code_length);
        }
        expect(p, in.next == in.end, "An attribute has the wrong length");
    }
}

static void skip_annotation_values(Reader *in, bool named) {
    for (unsigned count = read_u2(in); count; count--) {
        if (named) read_u2(in);
        uint8_t kind = read_u1(in);
        if (kind != '[') read_bytes(in, kind == 'e' ? 4 : 2);
        if (kind == '[' || kind == '@') skip_annotation_values(in, kind == '@');
    }
}

/* Only java.base's own annotations mean anything to the VM. */
bool has_annotation(Thread *t, const Method *method, const char *descriptor) {
    const ClassFile *file = &method->owner->file;
    Reader in = find_attribute(t, file, method->attributes, "RuntimeVisibleAnnotations");
    for (unsigned count = in.next && is_boot_class(method->owner) ? read_u2(&in) : 0; count;
         count--) {
        if (same_text(text_at(t, file, read_u2(&in)), descriptor)) return true;
        skip_annotation_values(&in, true);
    }
    return false;
}

/* ---- Members ---- */

static void check_access(const Parser *p, unsigned flags) {
    unsigned access = flags & (ACC_PUBLIC | ACC_PRIVATE | ACC_PROTECTED);
    expect(p, !(access & (access - 1)), "Illegal modifiers");
}

static void read_fields(Parser *p) {
    Thread *t = p->in.thread;
    ClassFile *file = &p->file;
    file->field_count = read_u2(&p->in);
    file->fields =
        allocate(p, file->field_count + (p->boot ? MOST_ADDED_FIELDS : 0), sizeof(Field));
    for (Field *each = file->fields; each < file->fields + file->field_count; each++) {
        *each = (Field){.owner = p->owner, .flags = read_u2(&p->in)};
        each->name = text_at(t, file, read_u2(&p->in));
        each->descriptor = text_at(t, file, read_u2(&p->in));
        each->attributes = read_attributes(&p->file, &p->in);
        each->is_referent = p->boot && same_text(each->name, "referent") &&
                            same_text(file->name, "java/lang/ref/Reference");
        if (p->owner || p->boot) continue;
        check_member(p, each->name, each->descriptor, false);
        check_attributes(p, each->attributes, OF_FIELD, 0);
        check_access(p, each->flags);
        expect(p, !(file->flags & ACC_INTERFACE) || (each->flags & ACC_STATIC),
               "Illegal field modifiers");
    }
    for (size_t i = 0; p->boot && i < COUNT_OF(added_fields); i++) {
        if (same_text(file->name, added_fields[i].class))
            file->fields[file->field_count++] = (Field){
                p->owner, added_fields[i].name, added_fields[i].descriptor, .flags = ACC_PRIVATE};
    }
}

static void read_code(const Parser *p, Method *method) {
    Reader in = find_attribute(p->in.thread, &p->file, method->attributes, "Code");
    expect(p, !in.next == !!(method->flags & (ACC_NATIVE | ACC_ABSTRACT)),
           in.next ? "Code attribute in native or abstract methods"
                   : "Absent Code attribute in method that is not native or abstract");
    if (!in.next) return;
    method->max_stack = read_u2(&in);
    method->max_locals = read_u2(&in);
    uint32_t length = read_u4(&in);
    expect(p, length && length <= UINT16_MAX, "Invalid method Code length");
    expect(p, method->argument_slots <= method->max_locals, "Arguments can't fit into locals");
    method->bytecode_length = (uint16_t)length;
    method->bytecode = read_bytes(&in, length);
    method->handler_count = read_u2(&in);
    method->handlers = read_bytes(&in, (size_t)8 * method->handler_count);
    for (const uint8_t *each = method->handlers; each < in.next; each += 8) {
        expect(p,
               u2_at(each) < u2_at(each + 2) && u2_at(each + 2) <= length &&
                   u2_at(each + 4) < length,
               "Illegal exception table range");
        if (u2_at(each + 6)) class_name_at(in.thread, &p->file, u2_at(each + 6));
    }
    method->code_attributes = read_attributes(&p->file, &in);
    expect(p, in.next == in.end, "Code segment has wrong length");
    check_attributes(p, method->code_attributes, OF_CODE, length);
}

static Polymorphism polymorphism_of(const Parser *p, const Method *method) {
    if (!p->boot || (~method->flags & (ACC_NATIVE | ACC_VARARGS)) ||
        !starts_with(p->file.name, "java/lang/invoke/"))
        return NOT_POLYMORPHIC;
    if (same_text(method->name, "invokeBasic")) return INVOKE_BASIC;
    if (same_text(method->name, "linkToVirtual") || same_text(method->name, "linkToInterface"))
        return LINK_TO_OVERRIDE;
    return starts_with(method->name, "linkTo") ? LINK_TO_TARGET : POLYMORPHIC;
}

static void read_methods(Parser *p) {
    Thread *t = p->in.thread;
    ClassFile *file = &p->file;
    file->method_count = read_u2(&p->in);
    file->methods = allocate(p, file->method_count, sizeof(Method));
    for (Method *each = file->methods; each < file->methods + file->method_count; each++) {
        *each = (Method){.owner = p->owner, .flags = read_u2(&p->in)};
        each->name = text_at(t, file, read_u2(&p->in));
        each->descriptor = text_at(t, file, read_u2(&p->in));
        each->attributes = read_attributes(&p->file, &p->in);
        if (!p->owner && p->boot) continue;
        if (!p->owner) check_member(p, each->name, each->descriptor, true);
        check_attributes(p, each->attributes, OF_METHOD, 0);
        check_access(p, each->flags);
        expect(p,
               *each->name != '<' || !(each->flags & ACC_STATIC) == same_text(each->name, "<init>"),
               "Illegal modifiers");
        each->argument_slots =
            (uint16_t)(parameter_slots(each->descriptor) + !(each->flags & ACC_STATIC));
        each->polymorphism = (uint8_t)polymorphism_of(p, each);
        bool intrinsic = p->boot && same_text(file->name, "java/lang/Math") &&
                         starts_with(each->descriptor, "(D") && find_native(each);
        if (!intrinsic) read_code(p, each);
    }
}

static int compare_members(const void *first, const void *second) {
    const MemberText *one = first, *other = second;
    int order = strcmp(one->name, other->name);
    return order ? order : strcmp(one->descriptor, other->descriptor);
}

/* A field's descriptor is never a method's, and an interface is given none, so one list serves. */
static void check_for_duplicates(const Parser *p) {
    Thread *t = p->in.thread;
    const ClassFile *file = &p->file;
    size_t count = file->field_count + file->method_count + file->interface_count;
    MemberText *all = scratch(t, count, sizeof *all), *next = all;
    for (size_t i = 0; i < file->field_count; i++)
        *next++ = (MemberText){file->fields[i].name, file->fields[i].descriptor};
    for (size_t i = 0; i < file->method_count; i++)
        *next++ = (MemberText){file->methods[i].name, file->methods[i].descriptor};
    for (size_t i = 0; i < file->interface_count; i++)
        *next++ = (MemberText){class_name_at(t, file, u2_at(file->interfaces + 2 * i)), ""};
    qsort(all, count, sizeof *all, compare_members);
    for (size_t i = 1; i < count; i++) {
        if (!compare_members(&all[i - 1], &all[i]))
            throw_bad_format(t, file->name, scratch_text(t, "Duplicate name \"%s\"", all[i].name));
    }
}

/* ---- The whole ---- */

static void read_header(Parser *p) {
    uint32_t magic = read_u4(&p->in);
    expect(p, magic == 0xcafebabe,
           magic == 0xcafebabe ? ""
                               : scratch_text(p->in.thread, "Incompatible magic value %u", magic));
    unsigned minor = read_u2(&p->in), major = p->file.version = read_u2(&p->in);
    if (major < OLDEST_VERSION || major > NEWEST_VERSION || (major >= 56 && minor))
        throw_new(p->in.thread, "UnsupportedClassVersionError",
                  "%s has class file version %u.%u, and this VM runs versions up to %d.0",
                  p->in.class_name, major, minor, NEWEST_VERSION);
}

ClassFile parse_class(Thread *t, const char *name, const uint8_t *bytes, size_t length,
                      Class *owner, bool boot) {
    Parser p = {.in = {t, name}, .file.name = name, .owner = owner, .boot = boot};
    ClassFile *file = &p.file;
    p.in.next = memcpy(allocate(&p, length, 1), bytes, length);
    p.in.end = p.in.next + length;
    read_header(&p);
    read_constants(&p);
    file->flags = read_u2(&p.in);
    file->this_index = read_u2(&p.in);
    file->name = p.in.class_name = class_name_at(t, file, file->this_index);
    file->super_index = read_u2(&p.in);
    expect(&p, *file->name != '[' && !(file->flags & ACC_MODULE), "Bad class name");
    expect(&p, (file->flags & (ACC_ABSTRACT | ACC_INTERFACE)) == 0 || !(file->flags & ACC_FINAL),
           "Illegal class modifiers");
    if (file->super_index || !boot)
        expect(&p, *class_name_at(t, file, file->super_index) != '[', "Bad superclass name");
    file->interface_count = read_u2(&p.in);
    file->interfaces = read_bytes(&p.in, (size_t)2 * file->interface_count);
    for (size_t i = 0; i < file->interface_count; i++)
        class_name_at(t, file, u2_at(file->interfaces + 2 * i));
    read_fields(&p);
    read_methods(&p);
    if (!owner && !boot) check_for_duplicates(&p);
    file->attributes = read_attributes(file, &p.in);
    check_attributes(&p, file->attributes, OF_CLASS, 0);
    if (p.in.next != p.in.end)
        throw_new(t, "ClassFormatError", "Extra bytes at the end of class file %s", file->name);
    return p.file;
}
