/* Windows's rule on Linux: a file that is open cannot be renamed, replaced or deleted.
   windows_rule.py preloads this, so it also holds for GDAL, Qt, SQLite and subprocesses. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whether the process has the file open or, for a folder, any file in it. */
static int holds(const char *process, const char *path) {
    char name[PATH_MAX], held[PATH_MAX];
    size_t length = strlen(path);
    struct stat about;
    int found = 0;
    snprintf(name, sizeof name, "/proc/%s/fd", process);
    DIR *all = opendir(name);
    if (!all) return 0;
    for (struct dirent *each; !found && (each = readdir(all));) {
        ssize_t size = readlinkat(dirfd(all), each->d_name, held, sizeof held - 1);
        held[size > 0 ? size : 0] = 0;
        found = !strncmp(held, path, length) && (!held[length] || held[length] == '/')
            && !stat(held, &about) && S_ISREG(about.st_mode);
    }
    closedir(all);
    return found;
}

/* A rename to the same name only asks whether the file is free, so it is no fault. */
static int refused(int folder, const char *given, int is_fault) {
    const char *log = getenv("WINDOWS_RULE_LOG"), *tests = getenv("WINDOWS_RULE_PROCESS");
    char whole[PATH_MAX], path[PATH_MAX];
    struct stat about;
    if (!log || !tests || fstatat(folder, given, &about, AT_SYMLINK_NOFOLLOW)) return 0;
    if (folder == AT_FDCWD || *given == '/') snprintf(whole, sizeof whole, "%s", given);
    else snprintf(whole, sizeof whole, "/proc/self/fd/%d/%s", folder, given);
    if (S_ISLNK(about.st_mode) || !realpath(whole, path)) return 0;
    /* SQLite deletes these while they are open only where the system lets it. */
    if (strstr(path, "/etilqs_") || (is_fault && strstr(path, "-shm"))) return 0;
    if (!holds("self", path) && !holds(tests, path)) return 0;
    FILE *faults = is_fault ? fopen(log, "a") : NULL;
    if (faults) fprintf(faults, "%s\n", path), fclose(faults);
    errno = EACCES;
    return 1;
}

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

int renameat2(int from, const char *old, int to, const char *new, unsigned flags) {
    if (refused(from, old, strcmp(old, new)) || refused(to, new, 1)) return -1;
    return NEXT(renameat2)(from, old, to, new, flags);
}
int renameat(int from, const char *old, int to, const char *new) {
    return renameat2(from, old, to, new, 0);
}
int rename(const char *old, const char *new) { return renameat(AT_FDCWD, old, AT_FDCWD, new); }

int unlinkat(int folder, const char *path, int flags) {
    return refused(folder, path, 1) ? -1 : NEXT(unlinkat)(folder, path, flags);
}
int unlink(const char *path) { return unlinkat(AT_FDCWD, path, 0); }
int remove(const char *path) { return refused(AT_FDCWD, path, 1) ? -1 : NEXT(remove)(path); }
