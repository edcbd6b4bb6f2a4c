/* Uses of the libraries that move other bytes than their arrays'. Each rank prints what the system
 * says that it has read and written meanwhile.
 *
 *     libraries NAME */
#include <hdf5.h>
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>
#include <pnetcdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 1 << 17, STEPS = 6 };

static int rank, ranks;
static float values[COUNT];

static void must(long long code)
{
    if (code < 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
}

/* A growing header pushes the records back. */
static void redefine(void)
{
    static char history[600];
    int file, axes[2], variable;
    must(ncmpi_create(MPI_COMM_WORLD, "grown.nc", NC_CLOBBER, MPI_INFO_NULL, &file));
    must(ncmpi_def_dim(file, "time", NC_UNLIMITED, &axes[0]));
    must(ncmpi_def_dim(file, "cell", (MPI_Offset)COUNT * ranks, &axes[1]));
    must(ncmpi_def_var(file, "field", NC_FLOAT, 2, axes, &variable));
    for (int step = 0; step < STEPS; step++) {
        must(ncmpi_enddef(file));
        must(ncmpi_put_vara_float_all(file, variable, (MPI_Offset[]){step, (long)COUNT * rank},
                                      (MPI_Offset[]){1, COUNT}, values));
        must(ncmpi_redef(file));
        must(ncmpi_put_att_text(file, NC_GLOBAL, (char[]){(char)('a' + step), 0}, sizeof history,
                                history));
    }
    must(ncmpi_close(file));
}

static void stride(void)
{
    enum { ROWS = COUNT / 4 };
    int file, axes[2], variable;
    must(nc_create_par("strided.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    must(nc_def_dim(file, "row", (size_t)ROWS * (size_t)ranks, &axes[0]));
    must(nc_def_dim(file, "time", NC_UNLIMITED, &axes[1]));
    must(nc_def_var(file, "field", NC_FLOAT, 2, axes, &variable));
    must(nc_var_par_access(file, variable, NC_COLLECTIVE));
    must(nc_put_vars_float(file, variable, (size_t[]){(size_t)ROWS * (size_t)rank, 0},
                           (size_t[]){ROWS, 4}, (ptrdiff_t[]){1, 5}, values));
    must(nc_close(file));
}

static void write_rows(hid_t file, hid_t creation, hsize_t sharers, hsize_t place)
{
    hsize_t row[] = {1, COUNT}, size[] = {STEPS, COUNT * sharers};
    hid_t space = H5Screate_simple(2, size, NULL), memory = H5Screate_simple(2, row, NULL);
    must(H5Pset_chunk(creation, 2, row));
    hid_t set =
        H5Dcreate2(file, "field", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    for (hsize_t step = 0; step < STEPS; step++) {
        must(H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){step, COUNT * place}, NULL, row,
                                 NULL));
        must(H5Dwrite(set, H5T_NATIVE_FLOAT, memory, space, H5P_DEFAULT, values));
    }
    must(H5Dclose(set) | H5Fclose(file));
}

/* Parallel HDF5 fills each chunk before the program writes it. */
static void default_fill(void)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    must(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    write_rows(H5Fcreate("filled.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access),
               H5Pcreate(H5P_DATASET_CREATE), (hsize_t)ranks, (hsize_t)rank);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): HDF5 gives the signature */
static size_t dawdle(unsigned flags, size_t count, const unsigned *options, size_t bytes,
                     size_t *room, void **buffer)
{
    (void)flags, (void)count, (void)options, (void)room, (void)buffer;
    usleep(300000 / STEPS);
    return bytes;
}

/* 0.3 s go into a filter, in a file for each rank. */
static void slow_filter(void)
{
    H5Z_class2_t filter = {H5Z_CLASS_T_VERS, 300, 1, 1, "dawdle", NULL, NULL, dawdle};
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    must(H5Zregister(&filter) | H5Pset_filter(creation, filter.id, 0, 0, NULL));
    write_rows(H5Fcreate((char[]){(char)('a' + rank), 0}, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT),
               creation, 1, 0);
}

static void sync_each_step(void)
{
    enum { SHARE = 4096 };
    MPI_File file;
    FILE *text = rank == 0 ? fopen("steps.txt", "w") : NULL;
    must(-MPI_File_open(MPI_COMM_WORLD, "steps.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY,
                        MPI_INFO_NULL, &file));
    for (long step = 0; step < 30; step++) {
        must(-MPI_File_write_at_all(file, 4L * SHARE * (step * ranks + rank), values, SHARE,
                                    MPI_FLOAT, MPI_STATUS_IGNORE));
        must(-MPI_File_sync(file));
        for (int line = 0; text && line < 4000; line++)
            fprintf(text, "%20ld %20d\n", step, line);
    }
    must(-MPI_File_close(&file) | (text ? fclose(text) : 0));
}

static long long bytes_so_far(void)
{
    char line[64];
    long long bytes = 0;
    FILE *counts = fopen("/proc/self/io", "r");
    while (counts && fgets(line, sizeof line, counts))
        if (strncmp(line + 1, "char:", 5) == 0)
            bytes += strtoll(line + 6, NULL, 10);
    must(counts ? fclose(counts) : -1);
    return bytes;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } uses[] = {{"redefine", redefine},
                {"stride", stride},
                {"default-fill", default_fill},
                {"slow-filter", slow_filter},
                {"sync-each-step", sync_each_step}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long long before = bytes_so_far();
    for (size_t i = 0; argc > 1 && i < sizeof uses / sizeof *uses; i++)
        if (strcmp(argv[1], uses[i].name) == 0)
            uses[i].run();
    printf("%lld\n", bytes_so_far() - before);
    return MPI_Finalize();
}
