/* An HDF5 program for `bench record` to watch, on two ranks. It ends with a failure on rank 1. */
#include <hdf5.h>

static double values[1000];

static void write_own_half(hid_t dataset, int rank)
{
    hsize_t start = 1000 * (hsize_t)rank, count = 1000;
    hid_t options = H5Pcreate(H5P_DATASET_XFER), memory = H5Screate_simple(1, &count, NULL);
    H5Pset_dxpl_mpio(options, H5FD_MPIO_COLLECTIVE);
#ifdef H5S_PLIST
    hid_t space = H5S_PLIST;
    H5Pset_dataset_io_hyperslab_selection(options, 1, H5S_SELECT_SET, &start, NULL, &count, NULL);
#else
    hid_t space = H5Dget_space(dataset);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &count, NULL);
#endif
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, options, values);
    H5Dclose(dataset);
}

/* Rank 0 alone writes the rows of a file one by one. */
static void write_rows(void)
{
    enum { ROWS = 3000 };
    hid_t file = H5Fcreate("rows.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, 4}, NULL),
          row = H5Screate_simple(1, (hsize_t[]){4}, NULL);
    hid_t rows =
        H5Dcreate2(file, "w", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (hsize_t i = 0; i < ROWS; i++) {
        H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){i, 0}, NULL, (hsize_t[]){1, 4},
                            NULL);
        H5Dwrite(rows, H5T_NATIVE_DOUBLE, row, space, H5P_DEFAULT, values);
    }
    H5Dclose(rows);
    H5Fclose(file);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), chunked = H5Pcreate(H5P_DATASET_CREATE);
    hid_t space = H5Screate_simple(1, (hsize_t[]){2000}, NULL);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_chunk(chunked, 1, (hsize_t[]){1000});
    hid_t filled = H5Fcreate("filled.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t other = H5Fcreate("other.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    write_own_half(
        H5Dcreate2(filled, "u", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, chunked, H5P_DEFAULT), rank);

    hobj_ref_t reference;
    H5Dclose(
        H5Dcreate2(other, "v", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    H5Rcreate(&reference, other, "v", H5R_OBJECT, -1);
    write_own_half(H5Rdereference2(other, H5P_DEFAULT, H5R_OBJECT, &reference), rank);

    if (rank == 0)
        write_rows();

    hid_t root = H5Gopen2(other, "/", H5P_DEFAULT);
    int status = rank == 1 && H5Dopen2(root, "absent", H5P_DEFAULT) < 0 ? 4 : 0;
    H5Gclose(root);
    H5Fclose(filled);
    H5Fclose(other);
    MPI_Finalize();
    return status;
}
