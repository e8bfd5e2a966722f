/* Prints the table in docs/options.md from the library's own. `make docs` rewrites the page. */
#include "base/options.h"

#include <stdio.h>

static void print_values(const option *entry) {
    if (entry->kind == OPTION_SWITCH) {
        printf("switch");
    } else if (entry->kind == OPTION_CHOICE) {
        for (const keyword *word = entry->keywords; word->name; word++) {
            printf("%s`%s`", word == entry->keywords ? "" : ", ", word->name);
        }
    } else if (entry->kind == OPTION_FILE) {
        printf("a file, or `off`");
    } else if (entry->kind == OPTION_SIGNAL) {
        printf("a signal, or `off`");
    } else {
        printf("%s to %s",
               option_may_be_none(entry) ? "0" : option_spell(entry, entry->least).letters,
               option_spell(entry, entry->most).letters);
    }
}

int main(void) {
    puts("| Option | Values | Default | Meaning |\n|---|---|---|---|");
    for (const option *entry = option_table(); entry->name; entry++) {
        printf("| `%s` | ", entry->name);
        print_values(entry);
        printf(" | %s | %s |\n",
               entry->default_text ? entry->default_text
                                   : option_spell(entry, entry->preset).letters,
               entry->meaning);
    }
    return 0;
}
