/* Macros that describe a C type to the collector. Include <tenure.h>, not this file. */
#ifndef TENURE_DEFINE_H
#define TENURE_DEFINE_H

/* TN_DEFINE(heap, T, members...) names up to 32 members that are references, or arrays of them. A
 * member of an inner struct is written `outer.inner`. With none, T is plain data. */
#define TN_DEFINE(heap, ...) \
    TN_DEFINE_FIELDS(heap, TN_FIRST_(__VA_ARGS__, ~) TN_EACH_REF_(__VA_ARGS__))

/* TN_DEFINE_FIELDS(heap, T, fields...) takes fields of any kind, made by the macros below. */
#define TN_DEFINE_FIELDS(heap, ...) TN_DEFINE_FIXED_(heap, NULL, __VA_ARGS__, TN_NO_FIELD_)

/* TN_DEFINE_TRACED(heap, T, trace) leaves finding the references to a callback. */
#define TN_DEFINE_TRACED(heap, T, trace) TN_DEFINE_FIXED_(heap, trace, T, TN_NO_FIELD_)

/* TN_DEFINE_TAIL(heap, T, tail, element, fields...): T ends in the flexible array `tail`, whose
 * elements have type `element`. Allocate it with tn_new_array. */
#define TN_DEFINE_TAIL(heap, T, tail, ...) TN_DEFINE_TAIL_(heap, T, tail, __VA_ARGS__, TN_NO_FIELD_)

#define TN_REF(T, member) TN_POINTER_(TN_FIELD_REFERENCE, T, member)
#define TN_WEAK_REF(T, member) TN_POINTER_(TN_FIELD_WEAK, T, member)
#define TN_INTERIOR(T, member) TN_POINTER_(TN_FIELD_INTERIOR, T, member)
#define TN_AMBIGUOUS(T, member) tn_plain_field(TN_MEMBER_(T, member), TN_FIELD_AMBIGUOUS)
#define TN_NESTED(T, member, type) tn_nested_field(TN_MEMBER_(T, member), type)

/* The low `bits` bits are a tag. `tags` joins the tags of references: TN_TAG(1) | TN_TAG(3). */
#define TN_TAGGED(T, member, bits, tags) tn_tagged_field(TN_MEMBER_(T, member), bits, tags)
#define TN_TAG(tag) (UINT64_C(1) << (tag))

/* The low `bits` bits are an address when the rest, shifted down, is from `first` to `last`. */
#define TN_NAN_BOXED(T, member, bits, first, last) \
    tn_nan_boxed_field(TN_MEMBER_(T, member), bits, first, last)

/* `member` is a reference when the member `tag`, masked with `mask`, is from `first` to `last`. */
#define TN_PAIR(T, member, tag, mask, first, last) \
    tn_pair_field(TN_MEMBER_(T, member), offsetof(T, tag), sizeof(((T *)0)->tag), mask, first, last)

/* The same fields by offset, for layouts that are made at run time or are not structs. */

TN_INLINE tn_field tn_plain_field(const char *name, size_t offset, size_t size,
                                  tn_field_kind kind) {
    tn_field field = {name, offset, size, kind, 0, 0, 0, 0, 0, 0, NULL};
    return field;
}

TN_INLINE tn_field tn_nested_field(const char *name, size_t offset, size_t size, tn_type type) {
    tn_field field = {name, offset, size, TN_FIELD_NESTED, 0, 0, 0, 0, 0, 0, type};
    return field;
}

TN_INLINE tn_field tn_tagged_field(const char *name, size_t offset, size_t size, unsigned bits,
                                   uint64_t tags) {
    tn_field field = {name, offset, size, TN_FIELD_TAGGED, bits, tags, 0, 0, 0, 0, NULL};
    return field;
}

TN_INLINE tn_field tn_nan_boxed_field(const char *name, size_t offset, size_t size, unsigned bits,
                                      uint64_t first, uint64_t last) {
    tn_field field = {name, offset, size, TN_FIELD_NAN_BOXED, bits, 0, first, last, 0, 0, NULL};
    return field;
}

TN_INLINE tn_field tn_pair_field(const char *name, size_t offset, size_t size, size_t tag_offset,
                                 size_t tag_size, uint64_t mask, uint64_t first, uint64_t last) {
    tn_field field = {name,  offset, size,       TN_FIELD_PAIR, 0,   mask,
                      first, last,   tag_offset, tag_size,      NULL};
    return field;
}

/* ---- The machinery -------------------------------------------------------------------------- */

/* Never defined. Naming it in `sizeof` makes the compiler object to a member that is no pointer. */
char tn_member_must_be_a_pointer(const volatile void *member);

#define TN_MEMBER_(T, member) #member, offsetof(T, member), sizeof(__typeof__(((T *)0)->member))
#define TN_POINTER_(kind, T, member)                              \
    ((void)sizeof(tn_member_must_be_a_pointer(((T *)0)->member)), \
     tn_plain_field(TN_MEMBER_(T, member), kind))
#define TN_WORDS_(variable) \
    (sizeof(tn_member_must_be_a_pointer(variable)) * sizeof(__typeof__(variable)) / sizeof(void *))

/* Ends every list of fields, so that none is empty. */
#define TN_NO_FIELD_ tn_plain_field(NULL, 0, 0, TN_FIELD_REFERENCE)

#define TN_DEFINE_FIXED_(heap, trace, T, ...) \
    TN_LAYOUT_(heap, T, sizeof(T), NULL, NULL, 0, trace, __VA_ARGS__)
#define TN_DEFINE_TAIL_(heap, T, tail, element, ...)                                              \
    TN_LAYOUT_(heap, T, offsetof(T, tail), #tail, element, sizeof(__typeof__(((T *)0)->tail[0])), \
               NULL, __VA_ARGS__)

/* The counter gives each use its own names, since one definition may stand inside another. */
#define TN_LAYOUT_(...) TN_EXPAND_LAYOUT_(__COUNTER__, __VA_ARGS__)
#define TN_EXPAND_LAYOUT_(...) TN_NUMBERED_LAYOUT_(__VA_ARGS__)
#define TN_NUMBERED_LAYOUT_(n, heap, T, size, tail_name, element, element_size, trace, ...)      \
    __extension__({                                                                              \
        const tn_field tn_fields_##n[] = {__VA_ARGS__};                                          \
        const size_t tn_count_##n = sizeof tn_fields_##n / sizeof(tn_field) - 1;                 \
        const tn_layout tn_layout_##n = {#T,           size,      __alignof__(T), tn_fields_##n, \
                                         tn_count_##n, tail_name, element,        element_size,  \
                                         trace,        false,     false};                        \
        tn_define(heap, &tn_layout_##n);                                                         \
    })

/* TN_EACH_REF_(T, a, b) is `, TN_REF(T, a), TN_REF(T, b)`. */
#define TN_FIRST_(first, ...) first
/* clang-format off */
#define TN_EACH_REF_(...) TN_PICK_(__VA_ARGS__, TN_R32_, TN_R31_, TN_R30_, TN_R29_, TN_R28_, \
    TN_R27_, TN_R26_, TN_R25_, TN_R24_, TN_R23_, TN_R22_, TN_R21_, TN_R20_, TN_R19_, TN_R18_, \
    TN_R17_, TN_R16_, TN_R15_, TN_R14_, TN_R13_, TN_R12_, TN_R11_, TN_R10_, TN_R9_, TN_R8_, \
    TN_R7_, TN_R6_, TN_R5_, TN_R4_, TN_R3_, TN_R2_, TN_R1_, TN_R0_, ~)(__VA_ARGS__)
#define TN_PICK_(T, m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12, m13, m14, m15, m16, \
    m17, m18, m19, m20, m21, m22, m23, m24, m25, m26, m27, m28, m29, m30, m31, m32, chosen, ...) \
    chosen
#define TN_R0_(T)
#define TN_R1_(T, m) , TN_REF(T, m)
#define TN_R2_(T, m, ...) , TN_REF(T, m) TN_R1_(T, __VA_ARGS__)
#define TN_R3_(T, m, ...) , TN_REF(T, m) TN_R2_(T, __VA_ARGS__)
#define TN_R4_(T, m, ...) , TN_REF(T, m) TN_R3_(T, __VA_ARGS__)
#define TN_R5_(T, m, ...) , TN_REF(T, m) TN_R4_(T, __VA_ARGS__)
#define TN_R6_(T, m, ...) , TN_REF(T, m) TN_R5_(T, __VA_ARGS__)
#define TN_R7_(T, m, ...) , TN_REF(T, m) TN_R6_(T, __VA_ARGS__)
#define TN_R8_(T, m, ...) , TN_REF(T, m) TN_R7_(T, __VA_ARGS__)
#define TN_R9_(T, m, ...) , TN_REF(T, m) TN_R8_(T, __VA_ARGS__)
#define TN_R10_(T, m, ...) , TN_REF(T, m) TN_R9_(T, __VA_ARGS__)
#define TN_R11_(T, m, ...) , TN_REF(T, m) TN_R10_(T, __VA_ARGS__)
#define TN_R12_(T, m, ...) , TN_REF(T, m) TN_R11_(T, __VA_ARGS__)
#define TN_R13_(T, m, ...) , TN_REF(T, m) TN_R12_(T, __VA_ARGS__)
#define TN_R14_(T, m, ...) , TN_REF(T, m) TN_R13_(T, __VA_ARGS__)
#define TN_R15_(T, m, ...) , TN_REF(T, m) TN_R14_(T, __VA_ARGS__)
#define TN_R16_(T, m, ...) , TN_REF(T, m) TN_R15_(T, __VA_ARGS__)
#define TN_R17_(T, m, ...) , TN_REF(T, m) TN_R16_(T, __VA_ARGS__)
#define TN_R18_(T, m, ...) , TN_REF(T, m) TN_R17_(T, __VA_ARGS__)
#define TN_R19_(T, m, ...) , TN_REF(T, m) TN_R18_(T, __VA_ARGS__)
#define TN_R20_(T, m, ...) , TN_REF(T, m) TN_R19_(T, __VA_ARGS__)
#define TN_R21_(T, m, ...) , TN_REF(T, m) TN_R20_(T, __VA_ARGS__)
#define TN_R22_(T, m, ...) , TN_REF(T, m) TN_R21_(T, __VA_ARGS__)
#define TN_R23_(T, m, ...) , TN_REF(T, m) TN_R22_(T, __VA_ARGS__)
#define TN_R24_(T, m, ...) , TN_REF(T, m) TN_R23_(T, __VA_ARGS__)
#define TN_R25_(T, m, ...) , TN_REF(T, m) TN_R24_(T, __VA_ARGS__)
#define TN_R26_(T, m, ...) , TN_REF(T, m) TN_R25_(T, __VA_ARGS__)
#define TN_R27_(T, m, ...) , TN_REF(T, m) TN_R26_(T, __VA_ARGS__)
#define TN_R28_(T, m, ...) , TN_REF(T, m) TN_R27_(T, __VA_ARGS__)
#define TN_R29_(T, m, ...) , TN_REF(T, m) TN_R28_(T, __VA_ARGS__)
#define TN_R30_(T, m, ...) , TN_REF(T, m) TN_R29_(T, __VA_ARGS__)
#define TN_R31_(T, m, ...) , TN_REF(T, m) TN_R30_(T, __VA_ARGS__)
#define TN_R32_(T, m, ...) , TN_REF(T, m) TN_R31_(T, __VA_ARGS__)
/* clang-format on */

#endif
