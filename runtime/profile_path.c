/* Chooses the file that an object counts in.
 *
 * A file holds the profile of one object, but all the objects of a process may be given one path. The first to start
 * takes it, and `score.kel` then takes PATH.score.kprof, or PATH.score.2.kprof and so on. Later runs find their files
 * by the headers, in whatever order the objects start. */
#include "profile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

__attribute__((format(printf, 2, 3))) static bool append(struct profile *profile, const char *format, ...) {
    size_t end = strlen(profile->path);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(profile->path + end, PATH_MAX - end, format, arguments);
    va_end(arguments);
    errno = ENAMETOOLONG;
    return end + (size_t)length < PATH_MAX;
}

static bool append_pattern(struct profile *profile, const char *pattern) {
    for (const char *mark; (mark = strstr(pattern, "%p")); pattern = mark + 2) {
        if (!append(profile, "%.*s%ld", (int)(mark - pattern), pattern, (long)getpid())) return false;
    }
    return append(profile, "%s", pattern);
}

static bool find_executable(char path[PATH_MAX]) {
#ifdef __APPLE__
    return _NSGetExecutablePath(path, &(uint32_t){PATH_MAX}) == 0;
#else
    return readlink("/proc/self/exe", path, PATH_MAX - 1) > 0;
#endif
}

static bool find_given_path(struct profile *profile) {
    const char *pattern = getenv("KELVIN_PROFILE");
    if (pattern && strstr(pattern, "%p")) {
        profile->pattern = strndup(pattern, PATH_MAX);
        profile->folder = *pattern == '/' ? NULL : realpath(".", NULL);
    }
    if (pattern && *pattern) return append_pattern(profile, pattern);
    if (profile->program->profile_path) return append(profile, "%s", profile->program->profile_path);
    if (!find_executable(profile->path)) kelvin_fail("cannot find the executable's path: set KELVIN_PROFILE");
    return append(profile, ".kprof");
}

/* Number 0 is the given path, whose length is `given`. */
static bool name_candidate(struct profile *profile, size_t given, unsigned number) {
    const char *name = root_name(profile->program), *dot = strrchr(name, '.');
    profile->path[given] = '\0';
    if (number == 0) return true;
    return append(profile, ".%.*s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name) &&
           (number == 1 || append(profile, ".%u", number)) && append(profile, ".kprof");
}

/* The candidate that has earlier runs of this build, or else 0. */
static unsigned find_earlier_runs(struct profile *profile, size_t given) {
    for (unsigned number = 0; name_candidate(profile, given, number); number++) {
        int file = open(profile->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (file < 0 && number > 0) break;
        if (file < 0) continue;
        bool is_ours = kelvin_has_header(file, profile->program);
        close(file);
        if (is_ours) return number;
    }
    return 0;
}

static enum claim claim_a_candidate(struct profile *profile, enum claimant claimant) {
    size_t given = strlen(profile->path);
    unsigned first = find_earlier_runs(profile, given);
    for (unsigned number = first; name_candidate(profile, given, number); number++) {
        enum claim claim = kelvin_claim_slot(profile, claimant);
        if (claim == CLAIMED && number > first && claimant == NEW_RUN && !profile->pattern) {
            kelvin_complain("warning: %.*s is the profile of another Kelvin object, so that of %s is %s\n", (int)given,
                            profile->path, root_name(profile->program), profile->path);
        }
        if (claim != FOR_ANOTHER_OBJECT) return claim;
    }
    return FAILED;
}

bool kelvin_claim_first_slot(struct profile *profile) {
    enum claim claim = find_given_path(profile) ? claim_a_candidate(profile, NEW_RUN) : FAILED;
    if (claim == NOT_A_FILE) kelvin_fail("the profile %s is not a regular file", profile->path);
    if (claim == NOT_A_PROFILE)
        kelvin_fail("%s is not a Kelvin profile: remove it, or set KELVIN_PROFILE to another path", profile->path);
    if (claim == CLAIMED) return true;
    if (kelvin_main_program || (errno != ENOSPC && errno != EDQUOT && errno != EFBIG))
        kelvin_fail("cannot write the profile %s: %s", profile->path, strerror(errno));
    kelvin_complain("warning: cannot write the profile %s, so this run is left out: %s\n", profile->path,
                    strerror(errno));
    return false;
}

bool kelvin_claim_slot_for_child(struct profile *profile, enum claimant claimant) {
    profile->path[0] = '\0';
    if (!profile->pattern)
        return append(profile, "%s", profile->real_path) && kelvin_claim_slot(profile, claimant) == CLAIMED;
    return (!profile->folder || append(profile, "%s/", profile->folder)) && append_pattern(profile, profile->pattern) &&
           claim_a_candidate(profile, claimant) == CLAIMED;
}
