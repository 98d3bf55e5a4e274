/* How much memory the process may use: the machine's, or less in a container. src/ir/interp/system/memory.rs does the same.
 *
 * Each line of /proc/self/cgroup is `NUMBER:CONTROLLERS:GROUP`, where version 2 of control groups names no controller.
 * The limits of all the groups above one hold for it too. A container often sees only its own group, as the root. */
#include "heap.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* SIZE_MAX if the file is missing, or says `max`. */
static size_t read_limit(const char *mount, const char *group, const char *name) {
    char path[PATH_MAX], text[32], *end;
    if (snprintf(path, sizeof path, "%s%s/%s", mount, group, name) >= (int)sizeof path) return SIZE_MAX;
    FILE *file = fopen(path, "re");
    if (!file) return SIZE_MAX;
    if (!fgets(text, sizeof text, file)) text[0] = '\0';
    fclose(file);
    size_t limit = strtoull(text, &end, 10);
    return end == text ? SIZE_MAX : limit;
}

static size_t lowest_limit(const char *mount, char *group, const char *name) {
    size_t limit = strlen(group) > 1 ? read_limit(mount, group, name) : SIZE_MAX;
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        limit = min_size(limit, read_limit(mount, group, name));
    }
    return limit;
}

static size_t limit_of_line(char *line) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":"), *group = strsep(&line, "\n");
    if (!group) return SIZE_MAX;
    if (!*controllers) return lowest_limit("/sys/fs/cgroup", group, "memory.max");
    for (char *name; (name = strsep(&controllers, ","));) {
        if (strcmp(name, "memory") == 0) return lowest_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    return SIZE_MAX;
}

size_t kelvin_available_memory(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    size_t memory = pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) : 8192 * MIB;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return memory;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) memory = min_size(memory, limit_of_line(line));
    fclose(groups);
    return memory;
}
