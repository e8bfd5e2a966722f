/* options_words FOLDER: writes a seed for each option there, and prints a dictionary. */
#include "base/options.h"
#include "fuzz.h"

static void print_word(const char *word) {
    putchar('"');
    for (; *word; word++) printf("\\x%02x", (unsigned char)*word);
    puts("\"");
}

static void write_seed(const option *entry) {
    FILE *seed = fopen(entry->name, "w");
    REQUIRE(seed);
    (void)fprintf(seed, "%s=%s, %s = %s", entry->name, option_spell(entry, entry->most).letters,
                  entry->name, option_spell(entry, entry->least).letters);
    REQUIRE(fclose(seed) == 0);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2 && chdir(argv[1]) == 0);
    for (const option *entry = option_table(); entry->name; entry++) {
        write_seed(entry);
        print_word(entry->name);
        for (const keyword *word = entry->keywords; word && word->name; word++)
            print_word(word->name);
    }
    static const char *const others[] = {"=SIGUSR1", "=SIGRTMIN+",          "=RTMAX-",
                                         "0.",       "9223372036854775808", "00000000000000000000"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) print_word(others[i]);
    return 0;
}
