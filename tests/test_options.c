/* TENURE_OPTIONS as people type it. */
#include "support.h"

#include "base/options.h"

#include <signal.h>

static tn_options parsed(const char *settings) {
    tn_options options = {0};
    static option_paths paths;
    if (!options_resolve(&options, &paths, settings)) fail_msg("\"%s\" was refused", settings);
    return options;
}

TEST(sizes_are_read_in_any_usual_spelling) {
    static const char *const spellings[] = {
        "max_heap=512m",
        "max_heap=512 MB",
        "MAX_HEAP=512MiB",
        "max_heap = 512 mib",
        "max_heap=0.5G",
        "max_heap=.5gb",
        "max_heap=524288k",
        "max_heap=536870912",
        "--max-heap=\"512M\"",
        "max_heap=512Mi\r\n",
        " ,max_heap=1g,max_heap=512m,",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_int_equal(parsed(spellings[i]).max_heap, 512 * MIB);
    assert_int_equal(parsed("max_heap=1.5GiB").max_heap, 1536 * MIB);
}

TEST(times_are_read_in_any_usual_spelling) {
    static const char *const spellings[] = {"pause_goal=500us", "pause_goal=0.5 MS",
                                            "pause_goal=500µs", "Pause_Goal=0.0005s",
                                            "pause_goal=500000ns"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_int_equal(parsed(spellings[i]).pause_goal, 500000);
}

TEST(a_word_after_a_number_is_a_unit_only_if_it_is_no_option) {
    tn_options options = parsed("max_heap=2097152 log eden_size=1 m verify,stress=7 gear=In-Place");
    assert_true(options.max_heap == 2 * MIB && options.eden_size == MIB && options.stress == 7);
    assert_true(options.log && options.verify && options.gear == TN_GEAR_IN_PLACE);
}

TEST(switches_go_on_and_off) {
    assert_true(parsed("verify=YES").verify && parsed("verify=1").verify &&
                parsed("stress").stress == 1);
    assert_false(parsed("verify verify=off").verify || parsed("stress=9 stress=off").stress);
}

TEST(threads_and_signals_can_be_named_or_turned_off) {
    assert_true(parsed("gc_threads=0").gc_threads == TN_NONE &&
                parsed("gc_threads=3").gc_threads == 3);
    assert_int_equal(parsed("gc_threads=00").gc_threads, TN_NONE);
    assert_int_equal(parsed("preempt_signal=off").preempt_signal, TN_NONE);
    assert_int_equal(parsed("preempt_signal=SIGUSR2").preempt_signal, SIGUSR2);
    assert_int_equal(parsed("preempt_signal=usr1").preempt_signal, SIGUSR1);
    assert_int_equal(parsed("preempt_signal=SIGRTMIN+3").preempt_signal, SIGRTMIN + 3);
    assert_int_equal(parsed("preempt_signal=23").preempt_signal, 23);
}

TEST(defaults_fill_what_is_left_out) {
    assert_int_equal(parsed("").pause_goal, TN_MILLISECONDS(10));
    assert_int_equal(parsed(NULL).tenuring_age, 2);
}

TEST(the_environment_overrides_the_struct) {
    setenv("TENURE_OPTIONS", "max_heap=3m", 1);
    OPEN_HEAP(PRECISE, .max_heap = 64 * MIB, .eden_size = 128 * KIB);
    unsetenv("TENURE_OPTIONS");
    assert_true(stats().max_heap == 3 * MIB && stats().eden_size == 128 * KIB);
}

static void assert_creation_fails(tn_options options, const char *settings, const char *message) {
    setenv("TENURE_OPTIONS", settings, 1);
    begin_capture();
    tn_heap *made = tn_heap_create(&options);
    unsetenv("TENURE_OPTIONS");
    assert_contains(end_capture(), message);
    assert_null(made);
}

TEST(a_mistake_is_named_with_the_nearest_right_thing) {
    static const char *const cases[][2] = {
        {"maxheap=1g", "unknown option \"maxheap\"; did you mean \"max_heap\"?"},
        {"log verfy", "\"verfy\"; did you mean \"verify\""},
        {"max_heap=4194304 verfy", "\"verfy\"; did you mean \"verify\""},
        {"eden=1m", "did you mean \"eden_size\""},
        {"max_heap=512mbb", "max_heap=512mbb has an unknown unit; did you mean 512MiB?"},
        {"max_heap=512", "max_heap=512 is out of range; the nearest allowed is 1MiB"},
        {"max_heap=1,5g", "out of range"},
        {"max_heap=99999999999999999999999t", "the nearest allowed is 8TiB"},
        {"max_heap=-1", "max_heap=-1 is not a number"},
        {"max_heap=", "is not a number"},
        {"max_heap 1g", "as in max_heap=1g"},
        {"pause_goal=10", "pause_goal=10 has no unit; did you mean 10ms?"},
        {"tenuring_age=9", "the nearest allowed is 4"},
        {"stress=1.5", "not a whole number"},
        {"gear=cpy", "did you mean gear=copy?"},
        {"verify=of", "did you mean verify=o"},
        {"heap=1g", "did you mean \"max_heap\""},
        {"stress 100", "stress needs \"=\" before its value, as in stress=100"},
        {"max_heap=50%", "did you mean 50MiB?"},
        {"preempt_signal=SIGSEGV", "not a spare signal"},
        {"=3", "unknown option"},
        {"\x1b[2Jlog", "\"?[2Jlog\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_creation_fails((tn_options){0}, cases[i][0], cases[i][1]);
}

TEST(a_bad_value_in_the_struct_is_named) {
    assert_creation_fails((tn_options){.pause_goal = 10}, "",
                          "tn_options.pause_goal is 10ns, but must be from 50us");
}
