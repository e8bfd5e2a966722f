/* The names and numbers of users and groups, for the owners of files. */
#include "natives/io.h"

#include <grp.h>
#include <pwd.h>

typedef struct Account {
    const char *name; /* NULL if there is no such account */
    uint32_t number;
} Account;

/* By name if `account` has one, or else by number. Returns an errno, or zero. */
typedef int Search(Account *account, char *buffer, size_t size);

static int search_users(Account *account, char *buffer, size_t size) {
    struct passwd entry, *user;
    int error = account->name ? getpwnam_r(account->name, &entry, buffer, size, &user)
                              : getpwuid_r(account->number, &entry, buffer, size, &user);
    if (!error) *account = user ? (Account){user->pw_name, user->pw_uid} : (Account){0};
    return error;
}

static int search_groups(Account *account, char *buffer, size_t size) {
    struct group entry, *group;
    int error = account->name ? getgrnam_r(account->name, &entry, buffer, size, &group)
                              : getgrgid_r(account->number, &entry, buffer, size, &group);
    if (!error) *account = group ? (Account){group->gr_name, group->gr_gid} : (Account){0};
    return error;
}

static Account look_up(Thread *t, Search *search, Account account) {
    for (size_t size = KIB;;) {
        char *buffer = scratch(t, size, 1);
        int error = INTERRUPTIBLE(t, search(&account, buffer, size));
        if (!error) return account;
        if (error == ENOENT || error == ESRCH) return (Account){0};
        if (error == ERANGE) size *= 2;
        if (error != ERANGE && error != EINTR) throw_unix(t, error);
    }
}

static Value name_of(Thread *t, Search *search, Value number) {
    Account account = look_up(t, search, (Account){.number = (uint32_t)number.integer});
    if (!account.name) throw_unix(t, ENOENT);
    return of_object(bytes_of_text(t, account.name));
}

static Value number_of(Thread *t, Search *search, Value name) {
    Account account = look_up(t, search, (Account){.name = pointer_in(name)});
    return of_integer(account.name ? (int32_t)account.number : -1);
}

NATIVE(UnixNativeDispatcher, getpwuid) { return name_of(t, search_users, args[0]); }
NATIVE(UnixNativeDispatcher, getgrgid) { return name_of(t, search_groups, args[0]); }
NATIVE(UnixNativeDispatcher, getpwnam0) { return number_of(t, search_users, args[0]); }
NATIVE(UnixNativeDispatcher, getgrnam0) { return number_of(t, search_groups, args[0]); }
