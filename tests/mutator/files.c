/* A round's traces, snapshots and profiles. */
#include "model.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char FRAME_NAME[] = "the random mutator", BOARD_NAME[] = "the board";

static void name_file(char *path, const char *name) {
    (void)snprintf(path, PATH_MAX, "%s/%s", this_round.folder, name);
}

void prepare_files(void) {
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(this_round.folder, sizeof this_round.folder, "%s/tenure-round.XXXXXX",
                   temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(this_round.folder));
    tn_options *options = &this_round.options;
    const char **chosen[] = {&options->trace, &options->snapshot, &options->profile},
               *names[] = {"trace", "snapshot", "profile"};
    for (size_t i = 0; i < 3; i++) {
        name_file(this_round.files[i], names[i]);
        if (*chosen[i]) *chosen[i] = this_round.files[i];
    }
}

static const char *name_frame(tn_thread *thread, size_t depth, void *data) {
    (void)thread, (void)data;
    return depth ? NULL : FRAME_NAME;
}

static const char *name_object(const void *object, tn_type type, void *data) {
    (void)type, (void)data;
    return object == this_round.board ? BOARD_NAME : NULL;
}

void set_names(void) {
    tn_set_names(heap, &(tn_names){.object = name_object, .frame = name_frame});
}

/* Reads a file of JSON, which must be whole, and removes it. The caller frees the text. */
static char *take_file(const char *path) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    size_t length = (size_t)facts.st_size;
    char *text = calloc(length + 1, 1);
    FILE *file = fopen(path, "r");
    assert_int_equal(fread(text, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
    assert_int_equal(unlink(path), 0);
    while (length && text[length - 1] == '\n') length--;
    if (!length || text[length - 1] != (text[0] == '[' ? ']' : '}'))
        fail_msg("%s was cut short", path);
    return text;
}

static size_t occurrences(const char *text, const char *part) {
    size_t count = 0, length = strlen(part);
    for (; *text; text++) count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

static char *write_and_take(const model *state, bool (*writer)(tn_thread *, const char *)) {
    char name[64], path[PATH_MAX];
    (void)snprintf(name, sizeof name, "asked-%d-%zu", (int)gettid(), state->step);
    name_file(path, name);
    assert_true(writer(self, path));
    char *text;
    TN_BLOCKING(self, text = take_file(path));
    return text;
}

void write_snapshot_now(model *state) {
    static const char key[] = "\"node_count\":";
    shadows_judge(state->shadows, state->next_id, state->root_ids, MODEL_ROOTS);
    size_t reachable = 0;
    for (uint32_t id = 1; id <= state->next_id; id++)
        reachable += state->shadows[id].reach == REACH_STRONGLY;
    char *text = write_and_take(state, tn_write_snapshot);
    assert_contains(text, BOARD_NAME);
    assert_contains(text, key);
    assert_true(strtoul(strstr(text, key) + strlen(key), NULL, 10) > reachable);
    free(text);
}

void write_profile_now(model *state) {
    size_t interval = state->round->options.profile_interval;
    if (!state->round->options.profile) return;
    bool sampled = interval && state->next_id * sizeof(Object) > 64 * interval;
    char *text = write_and_take(state, tn_write_profile);
    assert_contains(text, sampled ? FRAME_NAME : "Still live");
    free(text);
}

/* A run is always taken from the heap itself. */
void signal_for_snapshot(model *state) {
    if (!state->round->options.snapshot_signal) return;
    assert_int_equal(raise((int)state->round->options.snapshot_signal), 0);
    COUNT(state->round->signals_sent, 1);
    assert_non_null(tn_new_array(self, bytes_type, 16 * KIB));
}

/* Returns how many files have a name that starts so. */
static size_t remove_files(const char *start) {
    char pattern[PATH_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/%s*", this_round.folder, start);
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;
    for (size_t i = 0; i < count; i++) assert_int_equal(unlink(found.gl_pathv[i]), 0);
    globfree(&found);
    return count;
}

void check_and_remove_files(void) {
    const tn_options *options = &this_round.options;
    if (options->trace) {
        char *text = take_file(options->trace);
        assert_int_equal(occurrences(text, "\"cause\":"), this_round.pauses_ended);
        free(text);
    }
    if (options->profile) free(take_file(options->profile));
    if (options->snapshot) free(take_file(options->snapshot));
    if (this_round.signals_sent) assert_true(remove_files("snapshot") > 0);
    remove_files("");
    assert_int_equal(rmdir(this_round.folder), 0);
}
