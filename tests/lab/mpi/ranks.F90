! An ordinary MPI program, `ranks SCENARIO...`, for the binding that MPIFH, USEMPI or F08 chooses.
! The three make the same calls, so one job may mix them. Expected results are worked out here.

#ifdef F08
#define HANDLE(kind) type(kind)
#define VALUE_OF(handle) handle%MPI_VAL
#define STATUSES(count) type(MPI_Status) :: statuses(count)
#define STATUS(at) statuses(at)
#define TAG_OF(at) statuses(at)%MPI_TAG
#define IERROR
#else
#define HANDLE(kind) integer
#define VALUE_OF(handle) handle
#define STATUSES(count) integer :: statuses(MPI_STATUS_SIZE, count)
#define STATUS(at) statuses(:, at)
#define TAG_OF(at) statuses(MPI_TAG, at)
#define IERROR , ierror
#endif
#ifdef PERSISTENT_IS_EXTENSION
#define PERSISTENT(name) MPIX_/**/name/**/_init
#else
#define PERSISTENT(name) MPI_/**/name/**/_init
#endif
! Calls a collective in the form `form`. ARGUMENTS are those before the communicator.
#define IN_FORM(name) got = -1; if (form == 1) call MPI_/**/name(ARGUMENTS ring IERROR); \
  if (form == 2) call MPI_I/**/name(ARGUMENTS ring, request IERROR); \
  if (form == 3) call PERSISTENT(name)(ARGUMENTS ring, MPI_INFO_NULL, request IERROR); \
  call finish(form, request)
#define CHECK(condition) call check(condition, __LINE__)

program ranks
#if defined(F08)
  use mpi_f08
#elif defined(USEMPI)
  use mpi
#endif
#if defined(PERSISTENT_IS_EXTENSION) && defined(F08)
  use mpi_f08_ext
#endif
  implicit none
#ifdef MPIFH
  include 'mpif.h'
#endif
  interface
    integer function start_in_c(value) bind(c)
      integer :: value
    end function
    subroutine wait_in_c(request) bind(c)
      integer, value :: request
    end subroutine
  end interface
  HANDLE(MPI_Comm) :: world
  integer :: rank, size, total, ierror, word, provided
  character(32) :: scenario

#ifdef USEMPI
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
#else
  call MPI_Init(ierror)
#endif
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank IERROR)
  call MPI_Comm_size(world, size IERROR)
  total = size * (size - 1) / 2
  do word = 1, command_argument_count()
    call get_command_argument(word, scenario)
    select case (scenario)
    case ('languages')
      call languages()
    case ('collectives')
      call collectives()
    case ('communicators')
      call communicators()
    case ('forms')
      call forms()
    case ('requests')
      call requests()
    case ('failure')
      call failure()
    case default
      CHECK(.false.)
    end select
  end do
  call MPI_Finalize(ierror)

contains

  subroutine check(condition, line)
    logical, intent(in) :: condition
    integer, intent(in) :: line

    if (condition) return
    write (0, '("ranks.F90:", i0, ": rank ", i0, ": the check fails")') line, rank
    error stop
  end subroutine

  ! The same calls as scenario_languages in C.
  subroutine languages()
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Datatype) :: real15
    integer :: pair(2), root
    integer(8) :: most
    real(8) :: half

    pair = 100
    root = rank
    most = rank * 2_8**40
    half = 0.5
    call MPI_Type_create_f90_real(15, 300, real15 IERROR)
    call MPI_Allreduce(MPI_IN_PLACE, pair, 2, MPI_INTEGER, MPI_SUM, world IERROR)
    call MPI_Comm_split(world, 0, -rank, comm IERROR)
    call MPI_Allreduce(MPI_IN_PLACE, half, 1, real15, MPI_SUM, comm IERROR)
    call MPI_Allreduce(MPI_IN_PLACE, most, 1, MPI_INTEGER8, MPI_MAX, comm IERROR)
    call MPI_Bcast(root, 1, MPI_INTEGER, 0, comm IERROR)
    call MPI_Barrier(comm IERROR)
    call MPI_Comm_free(comm IERROR)
    CHECK(all(pair == 100 * size) .and. half == 0.5 * size)
    CHECK(most == (size - 1) * 2_8**40 .and. root == size - 1)
  end subroutine

  ! 13 sums, a reduction, a scattering, a gathering and 2 broadcasts.
  subroutine collectives()
    HANDLE(MPI_Datatype) :: types(3), absolute
    integer(MPI_ADDRESS_KIND) :: address(1)
    integer, volatile :: far
    integer :: i, own(size), got(size), grid(3, 4)
    real :: singles(2)
    real(8) :: doubles(2)

    types = [MPI_INTEGER, MPI_INTEGER4, MPI_DATATYPE_NULL]
    call MPI_Type_create_f90_integer(9, types(3) IERROR)
    own = [(rank + i, i = 1, size)]
    do i = 1, 3
      call MPI_Allreduce(own, got, size, types(i), MPI_MIN, world IERROR)
      CHECK(all(got == own - rank))
    end do
    types(1:2) = [MPI_REAL, MPI_REAL4]
    do i = 1, 2
      singles = [rank, 1]
      call MPI_Allreduce(MPI_IN_PLACE, singles, 2, types(i), MPI_SUM, world IERROR)
      CHECK(all(singles == [total, size]))
    end do
    types(1:2) = [MPI_COMPLEX, MPI_COMPLEX8]
    call MPI_Type_create_f90_complex(6, 30, types(3) IERROR)
    do i = 1, 3
      singles = [rank, 1]
      call MPI_Allreduce(MPI_IN_PLACE, singles, 1, types(i), MPI_SUM, world IERROR)
      CHECK(all(singles == [total, size]))
    end do
    do i = 1, 2
      doubles = [rank, 1]
      types(1:2) = [MPI_DOUBLE_PRECISION, MPI_REAL8]
      call MPI_Allreduce(MPI_IN_PLACE, doubles, 2, types(i), MPI_MAX, world IERROR)
      types(1:2) = [MPI_DOUBLE_COMPLEX, MPI_COMPLEX16]
      call MPI_Allreduce(MPI_IN_PLACE, doubles, 1, types(i), MPI_SUM, world IERROR)
      CHECK(all(doubles == [size * (size - 1), size]))
    end do

    grid = rank
    if (rank == 1) then
      call MPI_Reduce(MPI_IN_PLACE, grid(:, 2), 3, MPI_INTEGER, MPI_SUM, 1, world IERROR)
      CHECK(all(grid(:, 2) == total) .and. all(grid(:, 3) == 1))
    else
      call MPI_Reduce(grid(:, 2), got, 3, MPI_INTEGER, MPI_SUM, 1, world IERROR)
    end if
    call MPI_Reduce_scatter_block(own, got, 1, MPI_INTEGER, MPI_SUM, world IERROR)
    CHECK(got(1) == total + size * (rank + 1))
    got(rank + 1) = 7 * rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 1, MPI_INTEGER, world IERROR)
    CHECK(all(got == [(7 * i, i = 0, size - 1)]))

    ! A binding that passes sections on as derived datatypes cannot reduce one with gaps.
    grid = rank
    if (MPI_SUBARRAYS_SUPPORTED) then
      call MPI_Allreduce(grid(:, 1), grid(:, 3), 3, MPI_INTEGER, MPI_SUM, world IERROR)
      CHECK(all(grid(:, 3) == total))
    else
      call MPI_Allreduce(grid(1, 1:3), grid(3, 1:3), 3, MPI_INTEGER, MPI_SUM, world IERROR)
      CHECK(all(grid(3, 1:3) == total) .and. all(grid(2, :) == rank))
    end if
    grid = rank
    call MPI_Bcast(grid(2, :), 4, MPI_INTEGER, 1, world IERROR)
    CHECK(all(grid(2, :) == 1) .and. all(grid(1:3:2, :) == rank))
    far = rank
    call MPI_Get_address(far, address(1) IERROR)
    call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute IERROR)
    call MPI_Type_commit(absolute IERROR)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, world IERROR)
    call MPI_Type_free(absolute IERROR)
    CHECK(far == 1)
  end subroutine

  subroutine finish(form, request)
    integer, intent(in) :: form
    HANDLE(MPI_Request) :: request

    if (form == 3) call MPI_Start(request IERROR)
    if (form > 1) call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    if (form == 3) call MPI_Request_free(request IERROR)
    if (form > 1) CHECK(request == MPI_REQUEST_NULL)
  end subroutine

  ! Each of the 22 collectives once in each form. Element i of rank r is 10 r + i, from 0.
  subroutine forms()
    HANDLE(MPI_Comm) :: ring
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Datatype) :: ints(size)
    integer, asynchronous :: own(size), got(size), root
    integer :: i, form, left, right, ones(size), places(size), bytes(size), firsts(size)
    integer(MPI_ADDRESS_KIND) :: addresses(2)

    ! MPICH 4.0's mpi_f08 takes no other topology for MPI_Neighbor_alltoallw.
    left = modulo(rank - 1, size)
    right = modulo(rank + 1, size)
    call MPI_Dist_graph_create_adjacent(world, 2, [left, right], [1, 1], 2, [left, right], &
                                        [1, 1], MPI_INFO_NULL, .false., ring IERROR)
    ints = MPI_INTEGER
    ones = 1
    places = [(i, i = 0, size - 1)]
    bytes = 4 * places
    addresses = bytes(1:2)
    firsts = 10 * places
    own = 10 * rank + places
    do form = 1, 3
#define ARGUMENTS
      IN_FORM(Barrier)
#undef ARGUMENTS
#define ARGUMENTS own, got, 1, MPI_INTEGER, MPI_SUM,
      IN_FORM(Allreduce)
      CHECK(got(1) == 10 * total)
      IN_FORM(Reduce_scatter_block)
      CHECK(got(1) == 10 * total + size * rank)
      IN_FORM(Scan)
      CHECK(got(1) == sum(firsts(:rank + 1)))
      IN_FORM(Exscan)
      CHECK(rank == 0 .or. got(1) == sum(firsts(:rank)))
#undef ARGUMENTS
#define ARGUMENTS own, got, 1, MPI_INTEGER, MPI_BOR, 1,
      IN_FORM(Reduce)
      CHECK(rank /= 1 .or. got(1) == iany(firsts))
#undef ARGUMENTS
#define ARGUMENTS own, got, ones, MPI_INTEGER, MPI_MIN,
      IN_FORM(Reduce_scatter)
      CHECK(got(1) == rank)
#undef ARGUMENTS
#define ARGUMENTS root, 1, MPI_INTEGER, 1,
      root = rank
      IN_FORM(Bcast)
      CHECK(root == 1)
#undef ARGUMENTS
#define ARGUMENTS own, 1, MPI_INTEGER, got, 1, MPI_INTEGER,
      IN_FORM(Allgather)
      CHECK(all(got == firsts))
      IN_FORM(Alltoall)
      CHECK(all(got == firsts + rank))
      IN_FORM(Neighbor_allgather)
      CHECK(all(got(:2) == 10 * [left, right]))
      IN_FORM(Neighbor_alltoall)
      CHECK(all(got(:2) == [10 * left + 1, 10 * right]))
#undef ARGUMENTS
#define ARGUMENTS own, 1, MPI_INTEGER, got, ones, places, MPI_INTEGER,
      IN_FORM(Allgatherv)
      CHECK(all(got == firsts))
      IN_FORM(Neighbor_allgatherv)
      CHECK(all(got(:2) == 10 * [left, right]))
#undef ARGUMENTS
#define ARGUMENTS own, ones, places, MPI_INTEGER, got, ones, places, MPI_INTEGER,
      IN_FORM(Alltoallv)
      CHECK(all(got == firsts + rank))
      IN_FORM(Neighbor_alltoallv)
      CHECK(all(got(:2) == [10 * left + 1, 10 * right]))
#undef ARGUMENTS
#define ARGUMENTS own, ones, bytes, ints, got, ones, bytes, ints,
      IN_FORM(Alltoallw)
      CHECK(all(got == firsts + rank))
#undef ARGUMENTS
#define ARGUMENTS own, ones, addresses, ints, got, ones, addresses, ints,
      IN_FORM(Neighbor_alltoallw)
      CHECK(all(got(:2) == [10 * left + 1, 10 * right]))
#undef ARGUMENTS
#define ARGUMENTS own, 1, MPI_INTEGER, got, 1, MPI_INTEGER, 1,
      IN_FORM(Gather)
      CHECK(rank /= 1 .or. all(got == firsts))
      IN_FORM(Scatter)
      CHECK(got(1) == 10 + rank)
#undef ARGUMENTS
#define ARGUMENTS own, 1, MPI_INTEGER, got, ones, places, MPI_INTEGER, 1,
      IN_FORM(Gatherv)
      CHECK(rank /= 1 .or. all(got == firsts))
#undef ARGUMENTS
#define ARGUMENTS own, ones, places, MPI_INTEGER, got, 1, MPI_INTEGER, 1,
      IN_FORM(Scatterv)
      CHECK(got(1) == 10 + rank)
    end do
    call MPI_Comm_free(ring IERROR)
  end subroutine

  subroutine use_and_free(comm)
    HANDLE(MPI_Comm) :: comm
    integer :: one, members

    one = 1
    call MPI_Allreduce(MPI_IN_PLACE, one, 1, MPI_INTEGER, MPI_SUM, comm IERROR)
    call MPI_Comm_size(comm, members IERROR)
    call MPI_Comm_free(comm IERROR)
    CHECK(one == members .and. comm == MPI_COMM_NULL)
  end subroutine

  ! 13 sums, each on a communicator that is made in another way.
  subroutine communicators()
    HANDLE(MPI_Comm) :: comm, other, inter
    HANDLE(MPI_Group) :: group
    HANDLE(MPI_Request) :: request
    integer :: i, next(1), sources, targets
    logical :: weighted

    call MPI_Comm_dup(world, comm IERROR)
    call use_and_free(comm)
    call MPI_Comm_dup_with_info(world, MPI_INFO_NULL, comm IERROR)
    call use_and_free(comm)
    call MPI_Comm_idup(world, comm, request IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    call use_and_free(comm)
    call MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, comm IERROR)
    call use_and_free(comm)
    call MPI_Comm_group(world, group IERROR)
    call MPI_Comm_create(world, group, comm IERROR)
    call use_and_free(comm)
    call MPI_Comm_create_group(world, group, 5, comm IERROR)
    call use_and_free(comm)
    call MPI_Group_free(group IERROR)

    call MPI_Comm_split(world, min(rank, 1), 0, other IERROR)
    call MPI_Intercomm_create(other, 0, world, 1 - min(rank, 1), 0, inter IERROR)
    call MPI_Intercomm_merge(inter, rank == 0, comm IERROR)
    call MPI_Comm_free(inter IERROR)
    call MPI_Comm_rank(comm, i IERROR)
    CHECK(i == modulo(rank - 1, size))
    call use_and_free(comm)
    call use_and_free(other)

    call MPI_Cart_create(world, 2, [size, 1], [.true., .false.], .false., other IERROR)
    call MPI_Cart_shift(other, 0, 1, i, next(1) IERROR)
    CHECK(next(1) == modulo(rank + 1, size))
    call MPI_Cart_sub(other, [.true., .false.], comm IERROR)
    call use_and_free(comm)
    call use_and_free(other)
    call MPI_Graph_create(world, size, [(i, i = 1, size)], [(modulo(i, size), i = 1, size)], &
                          .false., comm IERROR)
    call use_and_free(comm)
    call MPI_Dist_graph_create(world, 1, [rank], [1], next, MPI_UNWEIGHTED, MPI_INFO_NULL, &
                               .false., comm IERROR)
    call MPI_Dist_graph_neighbors_count(comm, sources, targets, weighted IERROR)
    CHECK(sources == 1 .and. targets == 1 .and. .not. weighted)
    call use_and_free(comm)
    call MPI_Dist_graph_create_adjacent(world, 1, [modulo(rank - 1, size)], [3], 1, next, [3], &
                                        MPI_INFO_NULL, .false., comm IERROR)
    call MPI_Dist_graph_neighbors_count(comm, sources, targets, weighted IERROR)
    CHECK(weighted)
    call use_and_free(comm)
  end subroutine

  ! 11 sums. In each form, one is completed beside a receive that has the form as its tag.
  subroutine requests()
    HANDLE(MPI_Request) :: pending(2)
    STATUSES(2)
    integer, volatile :: value, from
    integer :: form, tag, count, at, indices(2)
    logical :: done

    do form = 1, 9
      value = rank
      tag = 0
      call MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, world, pending(1) IERROR)
      call MPI_Irecv(from, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, world, pending(2) IERROR)
      call MPI_Send(form, 1, MPI_INTEGER, modulo(rank + 1, size), form, world IERROR)
      do while (pending(1) /= MPI_REQUEST_NULL .or. pending(2) /= MPI_REQUEST_NULL)
        at = merge(1, 2, pending(1) /= MPI_REQUEST_NULL)
        done = .true.
        select case (form)
        case (1)
          call MPI_Wait(pending(at), STATUS(1) IERROR)
        case (2)
          call MPI_Test(pending(at), done, STATUS(1) IERROR)
        case (3)
          call MPI_Request_get_status(pending(at), done, STATUS(1) IERROR)
          if (done) call MPI_Waitall(1, pending(at:at), MPI_STATUSES_IGNORE IERROR)
        case (4)
          call MPI_Waitany(2, pending, at, STATUS(1) IERROR)
        case (5)
          call MPI_Testany(2, pending, at, done, STATUS(1) IERROR)
        case (6)
          call MPI_Waitall(2, pending, statuses IERROR)
        case (7)
          call MPI_Testall(2, pending, done, statuses IERROR)
        case (8)
          call MPI_Waitsome(2, pending, count, indices, statuses IERROR)
        case (9)
          call MPI_Testsome(2, pending, count, indices, statuses IERROR)
        end select
        if (form <= 5 .and. done .and. at == 2) tag = TAG_OF(1)
        if ((form == 6 .or. form == 7) .and. done) tag = TAG_OF(2)
        do at = 1, merge(count, 0, form >= 8)
          if (indices(at) == 2) tag = TAG_OF(at)
        end do
      end do
      CHECK(value == total .and. from == form .and. tag == form)
    end do
    call MPI_Waitany(2, pending, at, MPI_STATUS_IGNORE IERROR)
    call MPI_Waitsome(2, pending, count, indices, MPI_STATUSES_IGNORE IERROR)
    ! MPICH's own mpif.h adds 1 to an index of MPI_UNDEFINED.
    CHECK(at < 0 .and. count == MPI_UNDEFINED)

    value = rank
    VALUE_OF(pending(1)) = start_in_c(value)
    call MPI_Wait(pending(1), MPI_STATUS_IGNORE IERROR)
    call MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, world, pending(1) IERROR)
    call wait_in_c(VALUE_OF(pending(1)))
    CHECK(value == total * size)
  end subroutine

  ! The ranks differ in length, and each learns it from ierror.
  subroutine failure()
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Request) :: request
    character(MPI_MAX_ERROR_STRING) :: text
    integer, volatile :: data(2)
    integer :: code, length

    data = 0
    call MPI_Comm_dup(world, comm IERROR)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN IERROR)
    call MPI_Allreduce(MPI_IN_PLACE, data, 1 + min(rank, 1), MPI_INTEGER, MPI_SUM, comm, code)
    call MPI_Error_string(code, text, length IERROR)
    CHECK(index(text, 'ranks differ in length') > 0)
    call MPI_Iallreduce(MPI_IN_PLACE, data, 1, MPI_INTEGER, MPI_SUM, comm, request IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE, code)
    CHECK(code /= MPI_SUCCESS .and. request == MPI_REQUEST_NULL)
    call MPI_Comm_free(comm IERROR)
  end subroutine
end program
