#include "bench/tools/record/preload/world.h"

#include "kernels/base/hash.h"

#include <errno.h>
#include <stdlib.h>

#define MARKER "PMPI_Get_version"
#define HAS_SESSIONS (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5)

#ifdef OPEN_MPI
#define IS_OPEN_MPI true
#define WORLD MPI(Comm_f2c)(0)
#else
#define IS_OPEN_MPI false
#define WORLD MPI_COMM_WORLD
#endif

enum { MOST_AXES = 32, NO_GROUP = -1 };

void *mpi_library;

static int world_ranks;
static bool has_session;
#if HAS_SESSIONS
static MPI_Session session;
#endif

static struct known_group {
    uint64_t hash;         /* of its definition */
    uint64_t members_hash; /* whatever their order */
    int members;
} groups[CALLS_GROUPS];
static _Atomic int group_count = FIRST_DEFINED_GROUP;

void *mpi_next(const char *name, const void *caller)
{
    int error = errno;
    void *next = binding_find(name, MARKER, caller, NULL).function;
    errno = error;
    return next;
}

static bool find_world(MPI_Group *world)
{
#if HAS_SESSIONS
    if (has_session)
        return !MPI(Group_from_session_pset)(session, "mpi://WORLD", world);
#endif
    return !MPI(Comm_group)(WORLD, world);
}

/* Their ranks in the world, or NULL. The caller frees them. */
static int *find_members(MPI_Comm comm, int members)
{
    MPI_Group own, world;
    int *ranks = malloc(2 * (size_t)members * sizeof *ranks);
    bool found = ranks && !MPI(Comm_group)(comm, &own);
    for (int i = 0; found && i < members; i++)
        ranks[members + i] = i;
    if (found && (found = find_world(&world))) {
        found = !MPI(Group_translate_ranks)(own, members, ranks + members, world, ranks);
        MPI(Group_free)(&world);
        MPI(Group_free)(&own);
    }
    for (int i = 0; found && i < members; i++)
        found = ranks[i] != MPI_UNDEFINED;
    if (!found)
        free(ranks);
    return found ? ranks : NULL;
}

static uint64_t hash_of_members(const int *ranks, int members)
{
    uint64_t sum = 1;
    for (int i = 0; i < members; i++)
        sum += mix64((uint64_t)ranks[i] + 1);
    return sum;
}

static size_t list_axes(MPI_Comm comm, int64_t *numbers)
{
    int topology = MPI_UNDEFINED, axes = 0, sizes[MOST_AXES], periodic[MOST_AXES], own[MOST_AXES];
    if (MPI(Topo_test)(comm, &topology) || topology != MPI_CART || MPI(Cartdim_get)(comm, &axes) ||
        axes > MOST_AXES || MPI(Cart_get)(comm, axes, sizes, periodic, own))
        axes = 0;
    *numbers = axes;
    for (int axis = 0; axis < axes; axis++) {
        numbers[1 + axis] = sizes[axis];
        numbers[1 + axes + axis] = periodic[axis] != 0;
    }
    return 1 + 2 * (size_t)axes;
}

static size_t list_runs(const int *ranks, int members, int64_t *numbers)
{
    size_t count = 0;
    for (int first = 0, past; first < members; first = past) {
        int step = first + 1 < members ? ranks[first + 1] - ranks[first] : 1;
        for (past = first + 1; past < members && ranks[past] - ranks[past - 1] == step;)
            past++;
        numbers[count++] = ranks[first];
        numbers[count++] = past - first;
        numbers[count++] = step;
    }
    return count;
}

/* The first of the numbers is left for the slot. */
static int define_group(int64_t *numbers, size_t count, const int *ranks, int members)
{
    uint64_t hash = hash_bytes(numbers + 1, (count - 1) * sizeof *numbers);
    if (count == 5 && members == world_ranks && ranks[0] == 0)
        return GROUP_WORLD;
    if (count == 5 && members == 1)
        return GROUP_SELF;
    for (int slot = FIRST_DEFINED_GROUP; slot < group_count; slot++)
        if (groups[slot].hash == hash)
            return slot;
    if (group_count == CALLS_GROUPS) {
        log_stop("a rank opened files with more than 1000 different groups of ranks");
        return NO_GROUP;
    }
    groups[group_count] = (struct known_group){hash, hash_of_members(ranks, members), members};
    *numbers = group_count;
    repeats_note(JOURNAL_CALLS, CALLS_GROUP, numbers, count, "");
    return group_count++;
}

int group_slot(MPI_Comm comm, int *member, int *members)
{
    int slot = NO_GROUP;
    if (MPI(Comm_rank)(comm, member) || MPI(Comm_size)(comm, members))
        return NO_GROUP;
    int *ranks = find_members(comm, *members);
    int64_t *numbers = calloc(2 + 2 * MOST_AXES + 3 * (size_t)*members, sizeof *numbers);
    if (ranks && numbers) {
        size_t count = 1 + list_axes(comm, numbers + 1);
        count += list_runs(ranks, *members, numbers + count);
        slot = define_group(numbers, count, ranks, *members);
    } else {
        log_stop("it opened a file together with processes of another MPI job");
    }
    free(ranks);
    free(numbers);
    return slot;
}

static int attribute_stays(MPI_Comm comm, int key, void *state, void *in, void *out, int *copied)
{
    (void)comm, (void)key, (void)state, (void)in, (void)out;
    *copied = false;
    return MPI_SUCCESS;
}

static int attribute_goes(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_SUCCESS;
}

/* It is kept with the communicator, since finding it takes a step for each member. */
static uint64_t cached_hash_of_members(MPI_Comm comm, int members)
{
    static int key = MPI_KEYVAL_INVALID;
    void *hash = NULL;
    int found = false;
    if (key == MPI_KEYVAL_INVALID &&
        MPI(Comm_create_keyval)(attribute_stays, attribute_goes, &key, NULL))
        return 0;
    if (!MPI(Comm_get_attr)(comm, key, &hash, &found) && !found) {
        int *ranks = find_members(comm, members);
        hash = ranks ? (void *)hash_of_members(ranks, members) : NULL;
        MPI(Comm_set_attr)(comm, key, hash);
        free(ranks);
    }
    return (uintptr_t)hash;
}

static int meeting_group(MPI_Comm comm)
{
    int members = 0, between_two = false;
    if (!comm || comm == NO_COMM || MPI(Comm_size)(comm, &members) || members == 1 ||
        MPI(Comm_test_inter)(comm, &between_two) || between_two)
        return NO_GROUP;
    if (members == world_ranks)
        return GROUP_WORLD;
    uint64_t hash = 0;
    for (int slot = FIRST_DEFINED_GROUP; slot < group_count; slot++) {
        if (groups[slot].members != members)
            continue;
        hash = hash ? hash : cached_hash_of_members(comm, members);
        if (groups[slot].members_hash == hash)
            return slot;
    }
    return NO_GROUP;
}

static word met(const struct mpi_call *call, int comm_at)
{
    log_thread.met_inside = true;
    if (log_state != LOG_RECORDING || log_thread.in_call || log_thread.in_mpi)
        return mpi_pass_on(call);
    int group = meeting_group(ARGUMENT(MPI_Comm, comm_at));
    if (group == NO_GROUP || !log_enter())
        return mpi_pass_on(call);
    log_start(NULL, NULL, NO_PATH);
    word result = mpi_pass_on(call);
    log_return();
    log_meeting(group);
    log_leave();
    return result;
}

static void meet_all(void)
{
    if (log_enter()) {
        log_meeting(GROUP_WORLD);
        log_leave();
    }
}

static void start_recording(const struct mpi_call *call)
{
    MPI_Group world;
    int rank = 0;
    mpi_library = binding_find(MARKER, MARKER, call->caller, NULL).library;
    if ((binding_symbol(mpi_library, "ompi_mpi_comm_world") != NULL) != IS_OPEN_MPI) {
        log_open(0, 1);
        if (log_state == LOG_RECORDING)
            log_stop("it uses another MPI library than the one that bench was built with");
    } else if (find_world(&world)) {
        if (!MPI(Group_rank)(world, &rank) && !MPI(Group_size)(world, &world_ranks))
            log_open(rank, world_ranks);
        MPI(Group_free)(&world);
    }
}

static word pass_on_in_mpi(const struct mpi_call *call)
{
    bool outer = log_thread.in_mpi;
    log_thread.in_mpi = true;
    word result = mpi_pass_on(call);
    log_thread.in_mpi = outer;
    return result;
}

static word started(const struct mpi_call *call, bool is_session)
{
    /* What its threads open meanwhile is not the program's either. */
    if (log_state == LOG_WAITING)
        log_state = LOG_MPI_STARTS;
    word result = pass_on_in_mpi(call);
    int error = errno;
    if ((int)result != MPI_SUCCESS || log_thread.in_mpi)
        return result;
    has_session = is_session;
#if HAS_SESSIONS
    if (is_session)
        session = *ARGUMENT(MPI_Session *, 2);
#endif
    if (log_state == LOG_MPI_STARTS) {
        start_recording(call);
        meet_all();
    }
    errno = error;
    return result;
}

static word ended(const struct mpi_call *call, bool is_session)
{
#if HAS_SESSIONS
    if (is_session && call->arguments[0] && *ARGUMENT(MPI_Session *, 0) == session)
        has_session = false;
#endif
    if (!is_session && !log_thread.in_mpi)
        meet_all();
    word result = pass_on_in_mpi(call);
    if (!is_session)
        log_finish();
    return result;
}

/* clang-format off */
MPI_WRAPPER(Init, started, false)
MPI_WRAPPER(Init_thread, started, false)
MPI_WRAPPER(Finalize, ended, false)
#if HAS_SESSIONS
MPI_WRAPPER(Session_init, started, true)
MPI_WRAPPER(Session_finalize, ended, true)
#endif

/* Each with the place of its communicator. */
#if MPI_VERSION >= 4
#define MEETING(name, comm_at) MPI_WRAPPER(name, met, comm_at) MPI_WRAPPER(name##_c, met, comm_at)
#else
#define MEETING(name, comm_at) MPI_WRAPPER(name, met, comm_at)
#endif
MPI_WRAPPER(Barrier, met, 0)
MPI_WRAPPER(Comm_dup, met, 0)
MPI_WRAPPER(Comm_split, met, 0)
MEETING(Bcast, 4)
MEETING(Allreduce, 5)
MEETING(Reduce, 6)
MEETING(Reduce_scatter, 5)
MEETING(Reduce_scatter_block, 5)
MEETING(Scan, 5)
MEETING(Exscan, 5)
MEETING(Gather, 7)
MEETING(Gatherv, 8)
MEETING(Scatter, 7)
MEETING(Scatterv, 8)
MEETING(Allgather, 6)
MEETING(Allgatherv, 7)
MEETING(Alltoall, 6)
MEETING(Alltoallv, 8)
MEETING(Alltoallw, 8)
