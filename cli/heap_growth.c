/* tenure heap OLD NEW: what grew. Objects move and their ids change, so it compares types. Only one
 * graph is in memory at a time. */
#include "heap.h"

#include "text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct totals {
    name_list names;
    tally *types, all;
} totals;

typedef struct change {
    name type;
    tally old, new, growth;
} change;

static totals load_totals(const char *path) {
    snapshot heap = snapshot_load(path);
    census counts = take_census(&heap);
    totals result = {heap.type_names, counts.types, counts.reachable};
    heap.type_names = (name_list){0};
    counts.types = NULL;
    census_free(&counts);
    snapshot_free(&heap);
    return result;
}

static void free_totals(totals *freed) {
    names_free(&freed->names);
    free(freed->types);
}

static tally subtract(tally new, tally old) {
    return (tally){new.count - old.count, new.size - old.size, new.retained - old.retained};
}

static int most_growth_first(const void *a, const void *b) {
    const change *x = a, *y = b;
    if (x->growth.size != y->growth.size) return x->growth.size > y->growth.size ? -1 : 1;
    if (x->growth.retained != y->growth.retained)
        return x->growth.retained > y->growth.retained ? -1 : 1;
    return name_compare(x->type, y->type);
}

/* Merges the two lists of types, which are in order of name. */
static change *list_changes(const totals *old, const totals *new, size_t *count) {
    size_t old_end = names_count(&old->names), new_end = names_count(&new->names);
    change *changes = allocate(old_end + new_end, sizeof *changes);
    *count = 0;
    for (size_t i = ROOTS_TYPE + 1, j = i; i < old_end || j < new_end;) {
        int order = i == old_end ? 1
                    : j == new_end
                        ? -1
                        : name_compare(names_get(&old->names, i), names_get(&new->names, j));
        change row = {.type = order <= 0 ? names_get(&old->names, i) : names_get(&new->names, j)};
        if (order <= 0) row.old = old->types[i++];
        if (order >= 0) row.new = new->types[j++];
        row.growth = subtract(row.new, row.old);
        if (row.growth.count || row.growth.size || row.growth.retained) changes[(*count)++] = row;
    }
    qsort(changes, *count, sizeof *changes, most_growth_first);
    return changes;
}

static quantity with_sign(int64_t value, quantity formatted) {
    quantity result;
    (void)snprintf(result.text, sizeof result.text, "%s%.30s", value > 0 ? "+" : "",
                   formatted.text);
    return result;
}

static quantity signed_size(int64_t bytes) { return with_sign(bytes, format_size((double)bytes)); }
static quantity signed_count(int64_t count) { return with_sign(count, format_count(count)); }

static void print_text(tally old, tally new, const change *changes, size_t count,
                       view_options options) {
    printf("From %s to %s (%s), and from %s to %s object%s (%s).\n\n",
           format_size((double)old.size).text, format_size((double)new.size).text,
           signed_size(new.size - old.size).text, format_count(old.count).text,
           format_count(new.count).text, plural(new.count),
           signed_count(new.count - old.count).text);
    if (count == 0) {
        puts("No type changed.");
        return;
    }
    printf("%10s %10s %11s %11s  %s\n", "Own size", "Retained", "Count", "Count now", "Type");
    for (size_t i = 0; i < rows_shown(count, options); i++) {
        tally growth = changes[i].growth;
        printf("%10s %10s %11s %11s  ", signed_size(growth.size).text,
               signed_size(growth.retained).text, signed_count(growth.count).text,
               format_count(changes[i].new.count).text);
        print_name(changes[i].type);
        putchar('\n');
    }
    print_rows_left(count, options, "type");
}

static void print_json_member(const char *key, tally total) {
    printf(",\"%s\":{", key);
    print_json_tally(total);
    putchar('}');
}

static void print_json(tally old, tally new, const change *changes, size_t count,
                       view_options options) {
    printf("{\"old\":{\"count\":%" PRId64 ",\"size\":%" PRId64 "},\"new\":{\"count\":%" PRId64
           ",\"size\":%" PRId64 "},\n\"types\":[",
           old.count, old.size, new.count, new.size);
    for (size_t i = 0; i < rows_shown(count, options); i++) {
        start_json_row(i);
        print_json_name("type", changes[i].type);
        print_json_member("old", changes[i].old);
        print_json_member("new", changes[i].new);
        print_json_member("growth", changes[i].growth);
        putchar('}');
    }
    puts("]}");
}

void show_growth(const char *old_path, const char *new_path, view_options options) {
    totals old = load_totals(old_path), new = load_totals(new_path);
    size_t count;
    change *changes = list_changes(&old, &new, &count);
    (options.json ? print_json : print_text)(old.all, new.all, changes, count, options);
    free(changes);
    free_totals(&old);
    free_totals(&new);
}
