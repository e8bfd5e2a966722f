/* Java's strings, to and from C's. */
#include "classes/class.h"

enum { LATIN1, UTF16, REPLACEMENT = 0xfffd };

static bool is_continuation(uint8_t byte) { return (byte & 0xc0) == 0x80; }

static uint32_t decode(const uint8_t **next) {
    uint32_t letter = *(*next)++;
    if (letter < 0x80) return letter;
    if (letter < 0xc0 || letter > 0xf4) return REPLACEMENT;
    int more = 1 + (letter >= 0xe0) + (letter >= 0xf0);
    for (letter &= 0x3fU >> more; more; more--) {
        if (!is_continuation(**next)) return REPLACEMENT;
        letter = letter << 6 | (*(*next)++ & 0x3f);
    }
    return letter;
}

Object *new_string(Thread *t, const char *text) {
    Scope scope = scope_open(t);
    uint16_t *units = scratch(t, strlen(text), sizeof *units), all = 0;
    size_t length = 0;
    for (const uint8_t *next = (const uint8_t *)text; *next; all |= units[length++]) {
        uint32_t letter = decode(&next);
        if (letter > UINT16_MAX) units[length++] = (uint16_t)(0xd800 + ((letter - 0x10000) >> 10));
        units[length] = (uint16_t)(letter > UINT16_MAX ? 0xdc00 + (letter & 0x3ff) : letter);
    }
    bool narrow = all <= UINT8_MAX;
    for (size_t i = 0; narrow && i < length; i++) ((uint8_t *)units)[i] = (uint8_t)units[i];
    const Value *bytes = keep(t, new_bytes(t, units, narrow ? length : 2 * length));
    Object *string = new_object(t, vm.string);
    SET_FIELD(t, string, "value", bytes->array);
    FIELD(int8_t, string, "coder") = narrow ? LATIN1 : UTF16;
    scope_close(t, scope);
    return string;
}

static char *encode(char *end, uint32_t letter, bool for_class_file) {
    int more =
        (letter >= 0x80 || (!letter && for_class_file)) + (letter >= 0x800) + (letter > UINT16_MAX);
    *end++ = (char)((more ? 0xff80U >> more : 0) | letter >> 6 * more);
    while (more--) *end++ = (char)(0x80 | (letter >> 6 * more & 0x3f));
    return end;
}

static char *string_to_c(Thread *t, Object *string, bool for_class_file) {
    const Array *bytes = FIELD(Array *, non_null(t, string), "value");
    bool narrow = FIELD(int8_t, string, "coder") == LATIN1;
    size_t length = (size_t)bytes->length >> !narrow;
    const uint16_t *units = ELEMENTS(const uint16_t, bytes);
    char *text = scratch(t, length + 1, 3), *end = text;
    for (size_t i = 0; i < length; i++) {
        uint32_t letter = narrow ? (uint8_t)bytes->data[i] : units[i];
        if (!for_class_file && letter >> 10 == 0xd800 >> 10 && i + 1 < length &&
            units[i + 1] >> 10 == 0xdc00 >> 10)
            letter = 0x10000 + ((letter & 0x3ff) << 10 | (units[++i] & 0x3ffU));
        end = encode(end, letter, for_class_file);
    }
    return text;
}

char *name_in(Thread *t, Object *string) { return string_to_c(t, string, true); }
char *text_in(Thread *t, Object *string) { return string_to_c(t, string, false); }

char *replaced(Thread *t, const char *text, char from, char to) {
    char *copy = scratch_text(t, "%s", text);
    for (char *next = copy; (next = strchr(next, from));) *next++ = to;
    return copy;
}

/* ---- Interning ---- */

static bool same_string(const void *first, const void *second) {
    Object *one = (Object *)(uintptr_t)first, *other = (Object *)(uintptr_t)second;
    const Array *bytes = FIELD(Array *, one, "value"), *others = FIELD(Array *, other, "value");
    return bytes->length == others->length &&
           FIELD(int8_t, one, "coder") == FIELD(int8_t, other, "coder") &&
           memcmp(bytes->data, others->data, (size_t)bytes->length) == 0;
}

Object *intern_string(Thread *t, Object *string) {
    const Array *bytes = FIELD(Array *, string, "value");
    return allocated(t, tn_intern(t->gc, vm.roots.strings, string,
                                  tn_hash_bytes(bytes->data, (size_t)bytes->length), same_string));
}

NATIVE(String, intern) { return of_object(intern_string(t, args[0].object)); }
NATIVE(StringUTF16, isBigEndian) { return of_integer(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__); }
