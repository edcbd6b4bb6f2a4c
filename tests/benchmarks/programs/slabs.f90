! For record.py: MPI-IO from Fortran writes three files of four arrays, split along the fastest axis.
program slabs
  use mpi
  implicit none
  integer, parameter :: own(3) = [32, 128, 128]
  integer :: rank, ranks, file, block, output, array, error
  real(8), allocatable :: values(:, :, :)
  real(8) :: seconds = 0, slowest, start
  character(16) :: path

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  allocate (values(own(1), own(2), own(3)))
  call random_number(values)
  call mpi_type_create_subarray(3, own * [ranks, 1, 1], own, [own(1) * rank, 0, 0], &
                                mpi_order_fortran, mpi_double_precision, block, error)
  call mpi_type_commit(block, error)
  do output = 1, 3
    write (path, '(a, i0, a)') 'slabs', output, '.bin'
    call mpi_barrier(mpi_comm_world, error)
    start = mpi_wtime()
    call mpi_file_open(mpi_comm_world, path, mpi_mode_create + mpi_mode_wronly, mpi_info_null, &
                       file, error)
    call mpi_file_set_view(file, 0_mpi_offset_kind, mpi_double_precision, block, 'native', &
                           mpi_info_null, error)
    do array = 1, 4
      call mpi_file_write_all(file, values, size(values), mpi_double_precision, &
                              mpi_status_ignore, error)
    end do
    call mpi_file_close(file, error)
    seconds = seconds + mpi_wtime() - start
  end do
  call mpi_reduce(seconds, slowest, 1, mpi_double_precision, mpi_max, 0, mpi_comm_world, error)
  if (rank == 0) print '(a, f12.6)', 'seconds in I/O: ', slowest
  call mpi_finalize(error)
end program
