/* The process and its surroundings: properties, the environment, clocks, and the end. */
#include "classes/class.h"

#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <pwd.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

/* ---- Properties ---- */

/* The index of each is a constant of SystemProps.Raw, named after it. */
static void set_platform_property(Thread *t, const Value *all, const char *name,
                                  const char *value) {
    const Field *index = find_field(boot_class(t, "jdk/internal/util/SystemProps$Raw"),
                                    scratch_text(t, "_%s_NDX", name), "I");
    if (value && *value)
        SET_ELEMENT(t, all->array, *(int32_t *)index->offset, new_string(t, value));
}

/* A locale's name is language_COUNTRY.encoding. */
static void set_locale_properties(Thread *t, const Value *all, int category, const char *use) {
    const char *name = setlocale(category, NULL);
    size_t language = strcspn(name, "_.@");
    bool plain = language < 2 || starts_with(name, "POSIX");
    set_platform_property(t, all, scratch_text(t, "%s_language", use),
                          plain ? "en" : scratch_text(t, "%.*s", (int)language, name));
    if (name[language] == '_')
        set_platform_property(
            t, all, scratch_text(t, "%s_country", use),
            scratch_text(t, "%.*s", (int)strcspn(name + language + 1, ".@"), name + language + 1));
}

NATIVE(Raw, platformProperties) {
    const Field *length =
        find_field(boot_class(t, "jdk/internal/util/SystemProps$Raw"), "FIXED_LENGTH", "I");
    const Value *all = keep(t, new_array(t, array_of(t, vm.string), *(int32_t *)length->offset));
    (void)setlocale(LC_CTYPE, "");
    (void)setlocale(LC_MESSAGES, "");
    struct utsname system;
    uname(&system);
    const struct passwd *user = getpwuid(getuid());
    const char *folder = getcwd(scratch(t, PATH_MAX, 1), PATH_MAX),
               *encoding = nl_langinfo(CODESET);
    if (!folder) die("cannot tell what the current folder is");
    const char *const properties[][2] = {
        {"file_encoding", encoding},
        {"sun_jnu_encoding", encoding},
        {"file_separator", "/"},
        {"path_separator", ":"},
        {"line_separator", "\n"},
        {"java_io_tmpdir", "/tmp"},
        {"os_name", system.sysname},
        {"os_version", system.release},
        {"os_arch", same_text(system.machine, "x86_64") ? "amd64" : system.machine},
        {"sun_arch_data_model", "64"},
        {"sun_cpu_endian", "little"},
        {"sun_io_unicode_encoding", "UnicodeLittle"},
        {"user_dir", folder},
        {"user_name", user ? user->pw_name : "?"},
        {"user_home", user ? user->pw_dir : "?"}};
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        set_platform_property(t, all, properties[i][0], properties[i][1]);
    set_locale_properties(t, all, LC_MESSAGES, "display");
    set_locale_properties(t, all, LC_CTYPE, "format");
    return *all;
}

NATIVE(Raw, vmProperties) {
    const Settings *settings = &vm.settings;
    const char *const own[] = {"java.vm.name=Tenure JVM",
                               scratch_text(t, "java.vm.version=%s", TN_VERSION),
                               "java.vm.vendor=Tenure",
                               "java.vm.info=interpreted mode",
                               "java.vm.specification.name=Java Virtual Machine Specification",
                               "java.vm.specification.version=17",
                               "java.library.path=",
                               scratch_text(t, "java.home=%s", settings->java_home),
                               scratch_text(t, "sun.boot.library.path=%s/lib", settings->java_home),
                               scratch_text(t, "java.class.path=%s", settings->class_path),
                               scratch_text(t, "sun.java.command=%s", settings->main_class)};
    size_t count = COUNT_OF(own) + settings->property_count;
    const Value *all = keep(t, new_array(t, array_of(t, vm.string), 2 * (int64_t)count));
    for (size_t i = 0; i < count; i++) {
        char *value = scratch_text(
                 t, "%s", i < COUNT_OF(own) ? own[i] : settings->properties[i - COUNT_OF(own)]),
             *name = strsep(&value, "=");
        SET_ELEMENT(t, all->array, 2 * i, new_string(t, name));
        SET_ELEMENT(t, all->array, 2 * i + 1, new_string(t, value ? value : ""));
    }
    return *all;
}

NATIVE(ProcessEnvironment, environ) {
    int64_t count = 0;
    for (char **each = environ; *each; each++) count += strchr(*each, '=') ? 2 : 0;
    const Value *all = keep(t, new_array(t, array_of(t, vm.byte_array), count));
    for (char **each = environ; *each; each++) {
        const char *equals = strchr(*each, '=');
        if (!equals) continue;
        count -= 2;
        SET_ELEMENT(t, all->array, count, new_bytes(t, *each, (size_t)(equals - *each)));
        SET_ELEMENT(t, all->array, count + 1, new_bytes(t, equals + 1, strlen(equals + 1)));
    }
    return *all;
}

/* These fields are final, so Java cannot set them itself. */
static Value set_stream(Thread *t, const char *name, Value stream) {
    store_value(t, 'L',
                (void *)find_field(
                    (Class *)tn_loader_find(t->gc, vm.boot_loader, "java/lang/System"), name, NULL)
                    ->offset,
                stream);
    return NOTHING;
}

NATIVE(System, setIn0) { return set_stream(t, "in", args[0]); }
NATIVE(System, setOut0) { return set_stream(t, "out", args[0]); }
NATIVE(System, setErr0) { return set_stream(t, "err", args[0]); }

/* ---- Time ---- */

NATIVE(System, nanoTime) { return of_integer(nanoseconds_on(CLOCK_MONOTONIC)); }
NATIVE(System, currentTimeMillis) { return of_integer(nanoseconds_on(CLOCK_REALTIME) / 1000000); }
NATIVE(VM, getNanoTimeAdjustment) {
    return of_integer(nanoseconds_on(CLOCK_REALTIME) - args[0].integer * 1000000000);
}

NATIVE(TimeZone, getSystemTimeZoneID) {
    const char *named = getenv("TZ"), *file = realpath("/etc/localtime", scratch(t, PATH_MAX, 1)),
               *folder = file ? strstr(file, "zoneinfo/") : NULL;
    return of_object(new_string(t, named && *named ? named + (*named == ':')
                                   : folder        ? folder + strlen("zoneinfo/")
                                                   : "UTC"));
}

EMPTY_NATIVE(TimeZone, getSystemGMTOffsetID)

/* ---- The process ---- */

NATIVE(Runtime, availableProcessors) {
    cpu_set_t allowed;
    return of_integer(sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
                                                                     : CPU_COUNT(&allowed));
}

NATIVE(VM, getuid) { return of_integer(getuid()); }
NATIVE(VM, geteuid) { return of_integer(geteuid()); }
NATIVE(VM, getgid) { return of_integer(getgid()); }
NATIVE(VM, getegid) { return of_integer(getegid()); }
NATIVE(Shutdown, halt0) { exit((int)args[0].integer); }
EMPTY_NATIVE(Shutdown, beforeHalt)

/* Nothing reads the JDK's counters. */
NATIVE(Perf, createLong) {
    return call_static(t, "java/nio/ByteBuffer", "allocate", "(I)Ljava/nio/ByteBuffer;",
                       WITH(INTEGER(sizeof(int64_t))));
}

/* There is no archive of classes, and no security manager. */
EMPTY_NATIVE(VM, initialize)
EMPTY_NATIVE(CDS, isDumpingClassList0)
EMPTY_NATIVE(CDS, isDumpingArchive0)
EMPTY_NATIVE(CDS, isSharingEnabled0)
EMPTY_NATIVE(CDS, initializeFromArchive)
EMPTY_NATIVE(CDS, getRandomSeedForDumping)
EMPTY_NATIVE(AccessController, getStackAccessControlContext)
EMPTY_NATIVE(AccessController, getInheritedAccessControlContext)
EMPTY_NATIVE(AccessController, ensureMaterializedForStackWalk)
EMPTY_NATIVE(AccessController, getProtectionDomain)
