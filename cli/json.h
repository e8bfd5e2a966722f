/* Streams a JSON file as tokens, in memory that does not grow with the file. */
#ifndef TENURE_CLI_JSON_H
#define TENURE_CLI_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum json_kind {
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_NUMBER,
    JSON_STRING,
    JSON_KEY,
    JSON_OBJECT,
    JSON_END_OBJECT,
    JSON_ARRAY,
    JSON_END_ARRAY,
} json_kind;

typedef struct json_token {
    json_kind kind;
    size_t depth; /* of the containers around it; a bracket is outside its own */

    /* Of a number, string or key. It is not terminated, may hold any bytes, and lasts only until
     * the callback returns. */
    const char *text;
    size_t length;
} json_token;

/* To reject the file, call `fail`. */
typedef void (*json_fn)(void *state, const json_token *token);

typedef enum json_ending { JSON_MUST_BE_WHOLE, JSON_MAY_BE_TRUNCATED } json_ending;

/* Calls `accept` on each complete token, and returns whether the file was whole. Fails, naming the
 * file and the cause, if it cannot be read. Shows progress meanwhile. */
bool json_read(const char *path, json_ending ending, json_fn accept, void *state);

/* Whether the token's text is `word`. */
bool json_is(const json_token *token, const char *word);

/* The value of a number, or NAN for any other token. */
double json_double(const json_token *token);

/* False unless the token is a whole number from 0 to 10^19 - 1, written in digits alone. */
static inline bool json_unsigned(const json_token *token, uint64_t *value) {
    if (token->kind != JSON_NUMBER || token->length > 19) return false;
    uint64_t sum = 0;
    for (size_t i = 0; i < token->length; i++) {
        unsigned digit = (unsigned)(token->text[i] - '0');
        if (digit > 9) return false;
        sum = sum * 10 + digit;
    }
    *value = sum;
    return true;
}

#endif
