#include "inspect/profile.h"

#define FIRST_INTERVAL (64 * KIB)
#define LONGEST_INTERVAL (64 * MIB)

/* A note is a stack's number, and a weight as a small float. */
enum {
    DEEPEST_STACK = 64,
    MANTISSA_BITS = 7,
    WEIGHT_BITS = MANTISSA_BITS + 5,
    MOST_STACKS = 1 << (32 - WEIGHT_BITS)
};

/* Marks a word of a stack as a name's number. */
#define NAMED (UINT64_C(1) << 63)

typedef struct stack_totals {
    uint64_t allocated, live;
} stack_totals;

void profile_begin(profiler *self, size_t interval) {
    pthread_mutex_init(&self->lock, NULL);
    self->interval = interval ? interval : FIRST_INTERVAL;
    self->adapts = !interval;
    self->last_sampled = os_nanoseconds();
    os_call_stack((void *[1]){0}, 1); /* the first call loads the unwinder */
}

void profile_free(profiler *self) {
    catalog_free(&self->stacks);
    catalog_free(&self->names);
    growing_free(&self->totals);
}

/* ---- Sampling ---- */

size_t profile_vary(mutator *thread, size_t length) {
    if (!thread->random) thread->random = os_nanoseconds();
    thread->random = thread->random * UINT64_C(6364136223846793005) + 1;
    return length - (thread->random >> 24) % (length / 2 + 1);
}

static uint32_t pack_weight(uint64_t bytes) {
    uint32_t shift = 0;
    for (; bytes >> MANTISSA_BITS && shift < 31; shift++) bytes = (bytes + (bytes >> 1 & 1)) / 2;
    return shift << MANTISSA_BITS | (uint32_t)min_size(bytes, bit_mask(MANTISSA_BITS) - 1);
}

static uint64_t weight_in(uint32_t note) {
    return (note & (bit_mask(MANTISSA_BITS) - 1)) << (note >> MANTISSA_BITS & 31);
}

/* An interval for each point that the thread has passed. Its first is anywhere in one, so a thread
 * that allocates little is sampled as often as it should be. */
static uint64_t take_weight(const profiler *self, mutator *thread) {
    size_t interval = TN_LOAD_(self->interval);
    if (!thread->is_sampled)
        thread->bytes_to_sample += (int64_t)(2 * (interval - profile_vary(thread, interval)));
    thread->is_sampled = true;
    if (thread->bytes_to_sample > 0) return 0;
    size_t passed = (size_t)-thread->bytes_to_sample / interval * interval;
    for (thread->bytes_to_sample += (int64_t)passed; thread->bytes_to_sample <= 0;
         passed += interval)
        thread->bytes_to_sample += (int64_t)profile_vary(thread, interval / 3 * 4);
    return passed;
}

static uint64_t word_for_name(profiler *self, const char *name) {
    pthread_mutex_lock(&self->lock);
    uint32_t number = catalog_add(&self->names, name, strlen(name));
    pthread_mutex_unlock(&self->lock);
    return number == NOT_CATALOGED ? 0 : NAMED | number;
}

static size_t take_stack(profiler *self, mutator *thread, uint64_t *words, const void *caller,
                         const tn_names *names) {
    size_t depth = 0, first = 0;
    for (const char *name; names->frame && depth < DEEPEST_STACK &&
                           (name = names->frame(&thread->visible, depth, names->data));)
        words[depth++] = word_for_name(self, name);
    if (depth) return depth;
    void *addresses[DEEPEST_STACK];
    size_t count = os_call_stack(addresses, DEEPEST_STACK);
    if (!count) words[depth++] = (uintptr_t)caller;
    while (first < count && addresses[first] != caller) first++;
    for (size_t i = first < count ? first : 0; i < count; i++)
        words[depth++] = (uintptr_t)addresses[i];
    return depth;
}

static void adapt(profiler *self, uint64_t started) {
    uint64_t now = os_nanoseconds();
    bool costly = 200 * (now - started) > excess(now, self->last_sampled);
    size_t interval =
        costly ? self->interval + self->interval / 8 : self->interval - self->interval / 32;
    TN_SET_(self->interval, min_size(max_size(interval, FIRST_INTERVAL), LONGEST_INTERVAL));
    self->last_sampled = now;
}

/* Past the limit, new stacks all count as the first, which is the empty one. */
static uint32_t number_stack(profiler *self, const uint64_t *words, size_t depth) {
    if (!self->stacks.count) catalog_add(&self->stacks, words, 0);
    uint32_t number = self->stacks.count < MOST_STACKS
                          ? catalog_add(&self->stacks, words, depth * sizeof *words)
                          : 0;
    size_t needed = self->stacks.count * sizeof(stack_totals);
    return growing_add(&self->totals, needed - self->totals.used) ? number : NOT_CATALOGED;
}

NOINLINE void profile_sample(profiler *self, mutator *thread, cell_ref cell, const void *caller,
                             const tn_names *names) {
    uint64_t started = os_nanoseconds(), words[DEEPEST_STACK];
    uint32_t weight = pack_weight(take_weight(self, thread));
    if (!weight) return;
    size_t depth = take_stack(self, thread, words, caller, names);
    pthread_mutex_lock(&self->lock);
    uint32_t stack = number_stack(self, words, depth);
    if (stack != NOT_CATALOGED)
        GROWING(stack_totals, self->totals)[stack].allocated += weight_in(weight);
    if (self->adapts) adapt(self, started);
    pthread_mutex_unlock(&self->lock);
    if (stack == NOT_CATALOGED) return;
    notebook *notes = &mutator_space(thread)->notes;
    notes_lock(notes);
    note_set(notes, cell, NOTE_SAMPLE, stack << WEIGHT_BITS | weight);
    notes_unlock(notes);
}

/* ---- Writing ---- */

bool profile_count_live(profiler *self, const world *threads) {
    const notebook *notes = &threads->space->notes;
    stack_totals *totals = GROWING(stack_totals, self->totals);
    census live = {0};
    bool counted = census_take(&live, threads);
    for (size_t i = 0; i < self->totals.used / sizeof *totals; i++) totals[i].live = 0;
    for (const sheet *each = notes->sheets[NOTE_SAMPLE]; counted && each; each = each->next) {
        FOR_EACH_NOTED (cell, each) {
            uint32_t note = note_get(notes, cell, NOTE_SAMPLE);
            if (census_has(&live, cell)) totals[note >> WEIGHT_BITS].live += weight_in(note);
        }
    }
    census_free(&live);
    return counted;
}

/* The frames of the file: each word that is in any stack, and the function that it stands for. */
typedef struct frame_table {
    catalog words, functions;
    growing function_of; /* by word; NOT_CATALOGED for one of the library's */
} frame_table;

static bool name_word(const profiler *self, frame_table *table, os_symbols *symbols,
                      uint64_t word) {
    uint32_t known = table->words.count, number = catalog_add(&table->words, &word, sizeof word);
    if (number != known) return number != NOT_CATALOGED;
    char symbol[512];
    bool own =
        !(word & NAMED) && os_name_function(symbols, (const void *)word, symbol, sizeof symbol);
    size_t length = word & NAMED ? 0 : strlen(symbol);
    const char *name = word & NAMED ? catalog_get(&self->names, (uint32_t)word, &length) : symbol;
    uint32_t *function = growing_add(&table->function_of, sizeof *function);
    if (function) *function = own ? NOT_CATALOGED : catalog_add(&table->functions, name, length);
    return function;
}

static const uint64_t *stack_at(const profiler *self, uint32_t number, size_t *depth) {
    const void *words = catalog_get(&self->stacks, number, depth);
    *depth /= sizeof(uint64_t);
    return words;
}

static void put_stack(const profiler *self, output *to, frame_table *table, uint32_t number) {
    size_t depth;
    char before = '[';
    for (const uint64_t *words = stack_at(self, number, &depth);
         table->function_of.start && depth--;) {
        uint32_t function = GROWING(
            uint32_t, table->function_of)[catalog_add(&table->words, &words[depth], sizeof *words)];
        if (function == NOT_CATALOGED) continue;
        output_number(to, before, function);
        before = ',';
    }
    output_text(to, before == '[' ? "[]" : "]");
}

static void put_profile(const profiler *self, output *to, frame_table *table, bool live) {
    uint64_t sum = 0;
    output_format(to, "{\"type\":\"sampled\",\"name\":\"%s\",\"unit\":\"bytes\"",
                  live ? "Still live" : "Allocated");
    for (int part = 0; part < 2; part++) {
        output_text(to, part ? "],\n\"weights\":[" : ",\n\"samples\":[");
        sum = 0;
        for (uint32_t i = 0; i < self->totals.used / sizeof(stack_totals); i++) {
            const stack_totals *totals = &GROWING(stack_totals, self->totals)[i];
            uint64_t bytes = live ? totals->live : totals->allocated;
            if (!bytes) continue;
            output_text(to, sum ? ",\n" : "");
            part ? output_number(to, ' ', bytes) : put_stack(self, to, table, i);
            sum += bytes;
        }
    }
    output_text(to, "],\"startValue\":0,\"endValue\"");
    output_number(to, ':', sum);
    output_text(to, "}");
}

static void put_profiles(const profiler *self, output *to, frame_table *table) {
    output_text(to, "{\"$schema\":\"https://www.speedscope.app/"
                    "file-format-schema.json\",\"exporter\":\"Tenure " TN_VERSION "\",\"name\":");
    output_string(to, os_program_name(), strlen(os_program_name()));
    output_text(to, ",\n\"shared\":{\"frames\":[");
    for (uint32_t i = 0; i < table->functions.count; i++) {
        size_t length;
        const char *name = catalog_get(&table->functions, i, &length);
        output_text(to, i ? ",\n{\"name\":" : "\n{\"name\":");
        output_string(to, name, length);
        output_text(to, "}");
    }
    output_text(to, "]},\n\"profiles\":[");
    put_profile(self, to, table, false);
    output_text(to, ",\n");
    put_profile(self, to, table, true);
    output_text(to, "]}\n");
}

bool profile_write(profiler *self, output *to) {
    frame_table table = {0};
    os_symbols symbols = {0};
    bool named = true;
    pthread_mutex_lock(&self->lock);
    for (uint32_t i = 0; named && i < self->stacks.count; i++) {
        size_t depth;
        for (const uint64_t *words = stack_at(self, i, &depth); named && depth--;)
            named = name_word(self, &table, &symbols, words[depth]);
    }
    if (named) put_profiles(self, to, &table);
    pthread_mutex_unlock(&self->lock);
    os_symbols_close(&symbols);
    catalog_free(&table.words);
    catalog_free(&table.functions);
    growing_free(&table.function_of);
    return named;
}
