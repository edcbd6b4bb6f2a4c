#include "bench/tools/record/folder.h"

#include "bench/tools/record/notes.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT ".bench-record"

static bool exists(const char *folder, const char *name)
{
    return lstat(intern_format("%s/%s", folder, name), &(struct stat){0}) == 0;
}

struct strings names_in_folder(const char *folder, const char *pattern)
{
    struct strings names = {0};
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!equal(name, ".") && !equal(name, "..") && fnmatch(pattern, name, 0) == 0)
            strings_add(&names, name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    return names;
}

static int make_draft(const char *given, struct recording_folder *folder, struct problem *problem)
{
    const char *path = intern_format("%s/" DRAFT, given);
    char whole[PATH_MAX];
    if (make_folders(path, problem))
        return -1;
    if (!realpath(path, whole))
        return FAIL(problem, "%s: %s", path, strerror(errno));
    *folder = (struct recording_folder){given, intern(whole), intern(whole)};
    return 0;
}

int folder_begin(const char *given, struct recording_folder *folder, struct problem *problem)
{
    struct strings names = names_in_folder(given, "*");
    bool used = names.count;
    strings_free(&names);
    if (used)
        return FAIL(problem, "%s is not empty: name a new folder with --output", given);
    if (make_draft(given, folder, problem))
        return -1;
    return make_folders(intern_format("%s/" NOTES_FOLDER, folder->draft), problem);
}

int folder_resume(const char *given, struct recording_folder *folder, struct problem *problem)
{
    bool interrupted = exists(given, DRAFT "/" NOTES_FOLDER);
    if (!interrupted && !exists(given, NOTES_FOLDER))
        return FAIL(problem,
                    "%s has no notes, so a command has to follow: bench record --output DIR -- "
                    "COMMAND...",
                    given);
    if (make_draft(given, folder, problem))
        return -1;
    folder->source = interrupted ? folder->draft : given;
    return 0;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

void folder_discard(const struct recording_folder *folder, const char *part)
{
    remove_tree(intern_format("%s/%s", folder->draft, part));
}

/* Making a recording again from its notes gives the files that are there already. */
static bool is_there_already(const struct recording_folder *folder, const char *name)
{
    struct text ours = {0}, theirs = {0};
    struct problem problem = {0};
    struct stat facts;
    const char *path = intern_format("%s/%s", folder->given, name);
    bool same =
        folder->source != folder->draft && lstat(path, &facts) == 0 && S_ISREG(facts.st_mode) &&
        !read_file(intern_format("%s/%s", folder->draft, name), SIZE_MAX, &ours, &problem) &&
        !read_file(path, ours.length, &theirs, &problem) && ours.length == theirs.length &&
        memcmp(text_string(&ours), text_string(&theirs), ours.length) == 0;
    text_free(&ours);
    text_free(&theirs);
    return same;
}

static int make_inner_folder(const char *given, const char **place, struct problem *problem)
{
    *place = intern_format("%s/recording", given);
    for (int number = 2; mkdir(*place, 0777) != 0; number++) {
        if (errno != EEXIST)
            return FAIL(problem, "cannot create the folder %s: %s", *place, strerror(errno));
        *place = intern_format("%s/recording-%d", given, number);
    }
    return 0;
}

int folder_publish(const struct recording_folder *folder, const char **place,
                   struct problem *problem)
{
    struct strings names = names_in_folder(folder->draft, "*");
    bool taken = false;
    for (size_t i = 0; i < names.count; i++)
        taken |= exists(folder->given, names.items[i]) && !is_there_already(folder, names.items[i]);
    *place = folder->given;
    int result = taken ? make_inner_folder(folder->given, place, problem) : 0;
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const char *to = intern_format("%s/%s", *place, names.items[i]);
        if (!exists(*place, names.items[i]) &&
            rename(intern_format("%s/%s", folder->draft, names.items[i]), to) != 0)
            result = FAIL(problem, "cannot write %s: %s", to, strerror(errno));
    }
    /* Made again from a finished recording, it shares that one's calls. */
    if (result == 0 && taken && folder->source != folder->draft &&
        exists(folder->given, CALLS_FOLDER) &&
        symlink("../" CALLS_FOLDER, intern_format("%s/" CALLS_FOLDER, *place)) != 0)
        result = FAIL(problem, "cannot write in %s: %s", *place, strerror(errno));
    if (result == 0)
        folder_discard(folder, "");
    strings_free(&names);
    return result;
}
