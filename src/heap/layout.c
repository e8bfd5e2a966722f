/* Checks a user's description of a type, and flattens its nested types and tail into fields. */
#include "heap/type.h"

#include <stdio.h>
#include <string.h>

enum { MAX_ALIGNMENT = 64 };

/* ---- Checking. Each function returns what is wrong, or NULL. ---- */

static const char *check_inner_type(const type_table *table, const type *inner, size_t offset) {
    if (!inner) return "has no type; did that type's definition fail?";
    if (inner->table != table) return "has a type from another heap";
    if (type_is_array(inner)) return "has a type of variable size";
    if (inner->trace) return "has a type with a trace callback, which only whole objects may have";
    if (inner->destroy) return "has a type with a destructor, which only whole objects may have";
    if (inner->field_count && (offset % WORD || inner->info.size % WORD)) {
        return "holds references that are not aligned to 8 bytes";
    }
    return NULL;
}

static const char *check_pair(const tn_layout *layout, const tn_field *member) {
    if (member->size != WORD) return "must be one word; for an array, nest a type for the pair";
    if (member->tag_size < 1 || member->tag_size > WORD) return "needs a tag of 1 to 8 bytes";
    if (member->tag_size > layout->size || member->tag_offset > layout->size - member->tag_size) {
        return "has its tag outside the struct";
    }
    return member->tags ? NULL : "has a tag mask of zero";
}

static const char *check_encoding(const tn_layout *layout, const tn_field *member) {
    if (member->first_tag > member->last_tag) return "has its first tag above its last";
    switch (member->kind) {
    case TN_FIELD_REFERENCE:
    case TN_FIELD_INTERIOR:
    case TN_FIELD_WEAK:
    case TN_FIELD_AMBIGUOUS: return NULL;
    case TN_FIELD_TAGGED:
        if (member->bits < 1 || member->bits > 6) return "needs from 1 to 6 tag bits";
        if (!member->tags || (member->bits < 6 && member->tags >> (1U << member->bits))) {
            return "needs a set of tags that fit its bits, as in TN_TAG(0) | TN_TAG(1)";
        }
        return NULL;
    case TN_FIELD_NAN_BOXED:
        if (member->bits < 47 || member->bits > 52) return "needs from 47 to 52 address bits";
        return member->last_tag >> (64 - member->bits) ? "has tags that are not shifted down"
                                                       : NULL;
    case TN_FIELD_PAIR: return check_pair(layout, member);
    default: return "has an unknown kind";
    }
}

static const char *check_member(const type_table *table, const tn_layout *layout,
                                const tn_field *member) {
    if (!member->name) return "has no name";
    if (member->size > layout->size || member->offset > layout->size - member->size) {
        return "lies outside the struct";
    }
    if (member->kind == TN_FIELD_NESTED) {
        const type *inner = type_from(member->nested);
        const char *fault = check_inner_type(table, inner, member->offset);
        if (fault) return fault;
        bool fits = member->size && member->size % inner->info.size == 0;
        return fits ? NULL : "is not the size of its type, or of an array of it";
    }
    if (member->offset % WORD) return "is not aligned to 8 bytes";
    if (!member->size || member->size % WORD) return "is not a word, or an array of words";
    return check_encoding(layout, member);
}

static const char *check_tail(const type_table *table, const tn_layout *layout) {
    if (!layout->element && !layout->element_size) return NULL;
    const type *element = type_from(layout->element);
    const char *fault = check_inner_type(table, element, layout->size);
    if (fault) return fault;
    bool fits = !layout->element_size || layout->element_size == element->info.size;
    return fits ? NULL : "has elements of another size than their type's";
}

static const char *check_whole(const tn_layout *layout) {
    if (!layout->name) return "has no name";
    if (layout->alignment > MAX_ALIGNMENT || (layout->alignment & (layout->alignment - 1))) {
        return "must have an alignment that is a power of two, up to 64";
    }
    if (!layout->size && !layout->element && !layout->element_size) return "has no size";
    if (layout->size > PTRDIFF_MAX) return "is too large";
    return layout->field_count && !layout->fields ? "has a count of fields, but no fields" : NULL;
}

static bool refuse(const tn_layout *layout, const char *member, const char *fault) {
    report("cannot define %s: %s%s %s", layout->name ? layout->name : "a type",
           member ? "field " : "it", member ? member : "", fault);
    return false;
}

static const char *tail_name(const tn_layout *layout) {
    return layout->tail_name ? layout->tail_name : "";
}

static bool check_layout(const type_table *table, const tn_layout *layout) {
    const char *fault = check_whole(layout);
    if (fault) return refuse(layout, NULL, fault);
    for (size_t i = 0; i < layout->field_count; i++) {
        const tn_field *member = &layout->fields[i];
        fault = check_member(table, layout, member);
        if (fault) return refuse(layout, member->name ? member->name : "(unnamed)", fault);
    }
    fault = check_tail(table, layout);
    return !fault || refuse(layout, layout->tail_name ? layout->tail_name : "[]", fault);
}

/* ---- Flattening. Each function returns false if memory runs out. ---- */

/* Adds `model`, under the name `outer[index].inner`. The index is left out if it is NULL. */
static bool append_field(type *of, field model, const char *outer, const char *index,
                         const char *inner) {
    if ((of->field_count & (of->field_count - 1)) == 0) {
        field *grown = realloc(of->fields, max_size(2 * of->field_count, 1) * sizeof(field));
        if (!grown) return false;
        of->fields = grown;
    }
    int length =
        asprintf(&model.name, "%s%s%s%s%s%s", outer, index ? "[" : "", index ? index : "",
                 index ? "]" : "", (*outer || index) && *inner && *inner != '[' ? "." : "", inner);
    if (length < 0) return false;
    model.index_at =
        index && !*index ? strlen(outer) + 1 : (size_t)length - strlen(inner) + model.index_at;
    of->fields[of->field_count++] = model;
    of->has_ambiguous |= model.kind == TN_FIELD_AMBIGUOUS;
    of->has_weak |= model.kind == TN_FIELD_WEAK;
    return true;
}

/* Adds each of the words of `inner` as a field that repeats with the outer array. */
static bool append_repeated(type *of, const char *name, const field *inner, field outer) {
    for (size_t i = 0; i < inner->count; i++) {
        char *inner_name = inner->name;
        if (inner->count > 1 && asprintf(&inner_name, "%.*s%zu%s", (int)inner->index_at,
                                         inner->name, i, inner->name + inner->index_at) < 0) {
            return false;
        }
        field model = *inner;
        model.offset += outer.offset + i * inner->stride;
        model.count = outer.count;
        model.stride = outer.stride;
        bool added = append_field(of, model, name, "", inner_name);
        if (inner_name != inner->name) free(inner_name);
        if (!added) return false;
    }
    return true;
}

static bool append_nested(type *of, const char *name, size_t offset, size_t count,
                          const type *inner) {
    field outer = {.offset = offset, .count = count, .stride = inner->info.size};
    for (const field *each = inner->fields; each != fields_end(inner); each++) {
        field moved = *each;
        moved.offset += offset;
        bool added = count == 1 ? append_field(of, moved, name, NULL, each->name)
                                : append_repeated(of, name, each, outer);
        if (!added) return false;
    }
    return true;
}

static bool append_member(type *of, const tn_field *member) {
    if (member->kind == TN_FIELD_NESTED) {
        const type *inner = type_from(member->nested);
        return append_nested(of, member->name, member->offset, member->size / inner->info.size,
                             inner);
    }
    bool is_pair = member->kind == TN_FIELD_PAIR;
    field model = {
        .offset = member->offset,
        .count = member->size / WORD,
        .stride = WORD,
        .kind = member->kind,
        .bits = member->bits,
        .tags = member->tags,
        .first_tag = member->first_tag,
        .last_tag = member->last_tag,
        .tag_distance = is_pair ? (ptrdiff_t)member->tag_offset - (ptrdiff_t)member->offset : 0,
        .tag_size = member->tag_size,
    };
    return append_field(of, model, member->name, model.count > 1 ? "" : NULL, "");
}

static bool flatten(type *of, const tn_layout *layout) {
    const type *element = type_from(layout->element);
    of->info.size = layout->size;
    of->info.element_size = element ? element->info.size : 0;
    of->alignment = max_size(max_size(layout->alignment, WORD), element ? element->alignment : 0);
    of->trace = layout->trace;
    of->indivisible = layout->trace != NULL;
    of->uninitialized = layout->uninitialized;
    of->concurrent_trace = layout->concurrent_trace;
    of->name = strdup(layout->name);
    if (!of->name) return false;

    for (size_t i = 0; i < layout->field_count; i++) {
        if (!append_member(of, &layout->fields[i])) return false;
    }
    return !element || append_nested(of, tail_name(layout), layout->size, TO_THE_END, element);
}

type *type_from_layout(type_table *table, const tn_layout *layout) {
    if (!check_layout(table, layout)) return NULL;
    type *made = calloc(1, sizeof *made);
    if (!made || !flatten(made, layout)) {
        refuse(layout, NULL, "needs memory, and there is none");
    } else if (made->uninitialized && !type_is_leaf(made)) {
        refuse(layout, NULL, "holds references, so it cannot be left uninitialized");
    } else {
        made->table = table;
        return made;
    }
    type_free(made);
    return NULL;
}

type *type_copy(const type *original) {
    type *copy = malloc(sizeof *copy);
    if (!copy) return NULL;
    *copy = *original;
    copy->fields = NULL;
    copy->bins = NULL;
    copy->field_count = copy->bin_count = 0;
    copy->name = strdup(original->name);
    if (copy->name && append_nested(copy, "", 0, 1, original)) return copy;
    type_free(copy);
    return NULL;
}

void type_free(type *dead) {
    if (!dead) return;
    for (size_t i = 0; i < dead->field_count; i++) free(dead->fields[i].name);
    free(dead->fields);
    free(dead->bins);
    free(dead->name);
    free(dead);
}
