/* The reader: integers, symbols, lists, quotes and comments. */
#include "lisp.h"

#include <ctype.h>
#include <stdlib.h>

/* Reading may wait for a person to type, and other threads should not wait with it. */
static int next_letter(FILE *in) {
    int letter;
    TN_BLOCKING(self, letter = getc(in));
    return letter;
}

static int skip_space(FILE *in) {
    bool in_comment = false;
    for (;;) {
        int letter = next_letter(in);
        in_comment = letter == ';' || (in_comment && letter != '\n');
        if (letter == EOF || (!in_comment && !isspace(letter))) return letter;
    }
}

static Value read_atom(FILE *in, int letter) {
    char word[64], *end;
    size_t length = 0;
    for (; letter != EOF && !isspace(letter) && letter != '(' && letter != ')';
         letter = next_letter(in)) {
        if (length == sizeof word - 1) fail("a word is too long; the most is", from_integer(63));
        word[length++] = (char)letter;
    }
    (void)ungetc(letter, in);
    word[length] = '\0';
    long number = strtol(word, &end, 10);
    return *end ? intern(word) : from_integer(number);
}

static Value read_from(FILE *in, int letter) {
    if (letter == EOF || letter == ')') fail("unbalanced parentheses", NIL);
    if (letter == '\'') return cons(intern("quote"), cons(read_from(in, skip_space(in)), NIL));
    if (letter != '(') return read_atom(in, letter);

    Pair *head = (Pair *)cons(NIL, NIL), *last = head;
    while ((letter = skip_space(in)) != ')') {
        Value next = cons(read_from(in, letter), NIL);
        tn_store_word(self, &last->cdr, next);
        last = (Pair *)next;
    }
    return head->cdr;
}

bool read_value(FILE *in, Value *value) {
    int letter = skip_space(in);
    if (letter != EOF) *value = read_from(in, letter);
    return letter != EOF;
}
