/* Where this executable and its shipped files are, in a build folder or installed anywhere. */
#ifndef BENCH_SYSTEM_INSTALL_H
#define BENCH_SYSTEM_INSTALL_H

/* Absolute paths that live as long as the process. */
const char *install_executable(void);
const char *install_data_folder(void);   /* holds configs/ and plot/ */
const char *install_plugin_folder(void); /* the HDF5 plugins */

#endif
