! A program for `bench record` to watch: MPI-IO from Fortran, split along the fastest axis.
program writer
  use mpi
  implicit none
  integer :: rank, ranks, file, block, error
  real(8) :: values(5, 6, 7) = 1

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  call mpi_type_create_subarray(3, [5 * ranks, 6, 7], [5, 6, 7], [5 * rank, 0, 0], &
                                mpi_order_fortran, mpi_double_precision, block, error)
  call mpi_type_commit(block, error)
  call mpi_file_open(mpi_comm_world, 'fortran.bin', mpi_mode_create + mpi_mode_wronly, &
                     mpi_info_null, file, error)
  call mpi_file_set_view(file, 0_mpi_offset_kind, mpi_double_precision, block, 'native', &
                         mpi_info_null, error)
  call mpi_file_write_all(file, values, size(values), mpi_double_precision, mpi_status_ignore, error)
  call mpi_file_close(file, error)
  call mpi_finalize(error)
end program
