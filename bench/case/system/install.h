/* Where this executable and its shipped files are, in a build folder or installed anywhere. */
#ifndef BENCH_CASE_SYSTEM_INSTALL_H
#define BENCH_CASE_SYSTEM_INSTALL_H

#include "kernels/base/text.h"

/* "0.2.0", or "0.2.0+1a2b3c4" for a build from git. */
const char *install_version(void);

/* Absolute paths that live as long as the process. */
const char *install_executable(void);
const char *install_data_folder(void);   /* holds configs/ and plot/ */
const char *install_plugin_folder(void); /* the HDF5 plugins */
const char *install_recorder(void);      /* the library that `bench record` preloads */

/* Adds the names of the .yaml files in a folder of the shipped ones, such as "configs", sorted. */
void install_list(const char *folder, struct strings *names);
/* Yields the path of one of them, which `given` names with or without its suffix, after it was not
 * found among the user's own. `what` is for the message. */
int install_find(const char *folder, const char *what, const char *given, const char **path,
                 struct problem *problem);

#endif
