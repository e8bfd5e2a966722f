/* tenure-jvm's command line. */
#include "vm/vm.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>

static const char usage[] =
    "Usage: tenure-jvm [OPTION...] MAIN-CLASS [ARGUMENT...]\n"
    "Runs a Java program, with Tenure as its collector.\n"
    "\n"
    "  -cp PATH                   folders and jars, separated by colons; the default is\n"
    "                             $CLASSPATH, or else the current folder\n"
    "  -DNAME=VALUE               set a system property\n"
    "  -ea                        enable the program's assertions\n"
    "  -XmxSIZE                   the heap's limit, such as 512m\n"
    "  -XssSIZE                   each thread's stack; the default is 1m\n"
    "  -XX:MaxMetaspaceSize=SIZE  the limit for classes\n"
    "  -XX:MaxGCPauseMillis=N     the pause goal; the default is 10\n"
    "  -XX:-DoEscapeAnalysis      put every object on the heap\n"
    "  -verbose:gc                log each collection on standard error\n"
    "  --version, --help\n"
    "\n"
    "TENURE_OPTIONS sets the collector's other options, and TENURE_JAVA_HOME names another JDK "
    "17.\n";

static bool has_value(const char *option, const char *name, const char **value) {
    *value = option + strlen(name);
    return starts_with(option, name);
}

static size_t number_in(const char *option, const char *text, bool is_size, size_t least,
                        size_t most) {
    char *end;
    errno = 0;
    size_t number = strtoul(text, &end, 10);
    static const char units[] = "kmgt";
    const char *unit = is_size && *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    if (!isdigit((unsigned char)*text) || end[unit != NULL])
        die("%s: expected %s", option,
            is_size ? "a size, such as 512k, 64m or 2g" : "a whole number");
    if (errno || number > most >> shift || number << shift < least)
        die("%s: it must be from %zu to %zu%s", option, least, most, is_size ? " bytes" : "");
    return number << shift;
}

static bool is_any_of(const char *option, const char *first, const char *second,
                      const char *third) {
    return same_text(option, first) || same_text(option, second) || same_text(option, third);
}

/* -Xms and -Xint ask for nothing that this VM would do otherwise. */
static void read_option(Settings *settings, const char *option) {
    const size_t tebibyte = MIB * MIB;
    const char *value;
    if (has_value(option, "-Xmx", &value)) {
        settings->max_heap = number_in(option, value, true, MIB, tebibyte);
    } else if (has_value(option, "-Xss", &value)) {
        settings->stack_size = number_in(option, value, true, LEAST_STACK, MOST_STACK);
    } else if (has_value(option, "-XX:MaxMetaspaceSize=", &value)) {
        settings->max_method_area = number_in(option, value, true, MIB, tebibyte);
    } else if (has_value(option, "-XX:MaxGCPauseMillis=", &value)) {
        settings->pause_goal = TN_MILLISECONDS(number_in(option, value, false, 1, 1000000));
    } else if (has_value(option, "-Xms", &value)) {
        number_in(option, value, true, 0, tebibyte);
    } else if (has_value(option, "-D", &value) && *value && *value != '=') {
        settings->properties[settings->property_count++] = value;
    } else if (has_value(option, "--class-path=", &value)) {
        settings->class_path = value;
    } else if (same_text(option, "-XX:-DoEscapeAnalysis") ||
               same_text(option, "-XX:+DoEscapeAnalysis")) {
        settings->no_escape_analysis = option[4] == '-';
    } else if (same_text(option, "-ea") || same_text(option, "-enableassertions")) {
        settings->assertions = true;
    } else if (same_text(option, "-verbose:gc")) {
        settings->verbose_gc = true;
    } else if (is_any_of(option, "--help", "-help", "-h")) {
        exit(fputs(usage, stdout) < 0);
    } else if (same_text(option, "--version") || same_text(option, "-version")) {
        exit(printf("tenure-jvm %s, on the class library in %s\n", TN_VERSION,
                    settings->java_home) < 0);
    } else if (!same_text(option, "-Xint")) {
        die("unknown option %s; try --help", option);
    }
}

static const char *from_environment(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static int is_jar(const struct dirent *file) {
    const char *suffix = strrchr(file->d_name, '.');
    return suffix && (same_text(suffix, ".jar") || same_text(suffix, ".JAR"));
}

/* An entry whose last part is `*` stands for the jars in its folder, if there are any. */
static void write_entry(FILE *out, char *entry) {
    char *slash = strrchr(entry, '/'), *last = slash ? slash + 1 : entry;
    struct dirent **jars = NULL;
    int count = 0;
    if (same_text(last, "*")) {
        *last = 0;
        count = scandir(slash ? entry : ".", &jars, is_jar, alphasort);
        if (count <= 0) *last = '*';
    }
    if (count <= 0) (void)fputs(entry, out);
    for (int i = 0; i < count; free(jars[i++]))
        (void)fprintf(out, "%s%s%s", i ? ":" : "", entry, jars[i]->d_name);
    free((void *)jars);
}

static const char *with_wildcards_expanded(const char *class_path) {
    char *list = strdup(class_path), *expanded = NULL;
    size_t size;
    FILE *out = open_memstream(&expanded, &size);
    if (!list || !out) die("out of memory");
    for (char *rest = list; rest;) {
        write_entry(out, strsep(&rest, ":"));
        if (rest) (void)fputc(':', out);
    }
    free(list);
    if (fclose(out)) die("out of memory");
    return expanded;
}

int main(int argc, char **argv) {
    Settings *settings = &vm.settings;
    *settings = (Settings){.class_path = from_environment("CLASSPATH", "."),
                           .java_home = from_environment("TENURE_JAVA_HOME", JAVA_HOME),
                           .stack_size = MIB,
                           .properties = calloc((size_t)argc, sizeof(char *))};
    if (!settings->properties) die("out of memory");
    int next = 1;
    for (; next < argc && *argv[next] == '-'; next++) {
        if (!is_any_of(argv[next], "-cp", "-classpath", "--class-path")) {
            read_option(settings, argv[next]);
        } else if (!(settings->class_path = argv[++next])) {
            die("%s needs a class path", argv[next - 1]);
        }
    }
    if (next == argc) {
        (void)fputs(usage, stderr);
        return 1;
    }
    settings->class_path = with_wildcards_expanded(settings->class_path);
    settings->main_class = argv[next];
    settings->arguments = argv + next + 1;
    settings->argument_count = argc - next - 1;
    (void)signal(SIGPIPE, SIG_IGN);
    run_vm();
}
