/* Every column of the result files that is no parameter, in the order of the columns: a new one
 * goes last. After a change, run `build/bin/bench internal metrics > docs/metrics.md`.
 *
 * METRIC(id, column, title, unit, files, over ranks, over samples, help); metrics.h explains the
 * values. This list is included twice: for the ids, and for the table. */

/* clang-format off */
METRIC(ROUND, "round", "Round", UNIT_COUNT, IN_SAMPLES | IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "the round, from 1")
METRIC(REPETITION, "repetition", "Repetition", UNIT_COUNT, IN_SAMPLES, RANKS_FIRST, SAMPLES_NONE,
       "from 1; with `case` and `round`, it identifies the sample")
METRIC(LAUNCH, "launch", "Launch", UNIT_COUNT, IN_SAMPLES, RANKS_FIRST, SAMPLES_NONE,
       "the number of the launch, as in `logs/launch-N.log`")
METRIC(START_UTC, "start_utc", "Start", UNIT_TEXT, IN_SAMPLES, RANKS_FIRST, SAMPLES_NONE,
       "when the sample began, in ISO 8601, by rank 0's clock")

METRIC(STATUS, "status", "Status", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_NONE,
       "`ok`, `skipped`, `error` (a library refused), `crash`, `timeout`, `corrupt` or `leak`")
METRIC(REASON, "reason", "Reason", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_NONE,
       "one line, for every status but `ok`")
METRIC(VERIFIED, "verified", "Verified", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_LAST,
       "`yes`, `no`, or `weak` where a pattern or an old file could hide a bad block")
METRIC(SAMPLES, "samples", "Samples", UNIT_COUNT, IN_SUMMARY, RANKS_FIRST, SAMPLES_NONE,
       "how many samples count")
METRIC(ROUNDS, "rounds", "Rounds", UNIT_COUNT, IN_SUMMARY, RANKS_FIRST, SAMPLES_NONE,
       "the samples that count are those of rounds 1 to `rounds`")
METRIC(BYTES, "bytes", "Size of a pass", UNIT_BYTES, OF_SAMPLE, RANKS_FIRST, SAMPLES_NONE,
       "array bytes moved in one pass; under a [stonewall](plan.md), the samples' mean")
METRIC(FILE_BYTES, "file_bytes", "File size", UNIT_BYTES, OF_SAMPLE, RANKS_FIRST, SAMPLES_LAST,
       "the size of the file or files")
METRIC(RATIO, "ratio", "Compression ratio", UNIT_RATIO, IN_SUMMARY, RANKS_FIRST, SAMPLES_NONE,
       "`bytes` over `file_bytes`")
METRIC(TIME_S, "time_s", "Time", UNIT_SECONDS, IN_SUMMARY, RANKS_FIRST, SAMPLES_NONE,
       "the typical pass: the geometric mean of the launches' medians")
METRIC(MEAN_S, "mean_s", "Mean time", UNIT_SECONDS, IN_SUMMARY, RANKS_FIRST, SAMPLES_NONE,
       "the mean of all samples, stalls included")
METRIC(WORST_S, "worst_s", "Worst time", UNIT_SECONDS, IN_SUMMARY, RANKS_FIRST, SAMPLES_NONE,
       "the slowest sample")
METRIC(MIB_S, "mib_s", "Bandwidth", UNIT_MIB_S, IN_SUMMARY, RANKS_FIRST, SAMPLES_NONE,
       "`bytes` over `time_s`")
METRIC(MIB_S_LO, "mib_s_lo", "Bandwidth, at least", UNIT_MIB_S, IN_SUMMARY, RANKS_FIRST,
       SAMPLES_NONE, "the low end of its 95% interval; empty with too few rounds")
METRIC(MIB_S_HI, "mib_s_hi", "Bandwidth, at most", UNIT_MIB_S, IN_SUMMARY, RANKS_FIRST,
       SAMPLES_NONE, "the high end")
METRIC(STORED_MIB_S, "stored_mib_s", "Stored bandwidth", UNIT_MIB_S, IN_SUMMARY, RANKS_FIRST,
       SAMPLES_NONE, "`file_bytes` over `time_s`")

METRIC(OPEN_S, "open_s", "Open", UNIT_SECONDS, OF_SAMPLE, RANKS_SLOWEST, SAMPLES_MEAN,
       "opening or creating the file, and defining its variables")
METRIC(TRANSFER_S, "transfer_s", "Transfer", UNIT_SECONDS, OF_SAMPLE, RANKS_SLOWEST, SAMPLES_MEAN,
       "moving the data")
METRIC(SYNC_S, "sync_s", "Sync", UNIT_SECONDS, OF_SAMPLE, RANKS_SLOWEST, SAMPLES_MEAN,
       "forcing it to storage")
METRIC(CLOSE_S, "close_s", "Close", UNIT_SECONDS, OF_SAMPLE, RANKS_SLOWEST, SAMPLES_MEAN,
       "closing the file; the four stages add up to `total_s`, and their means to `mean_s`")
METRIC(TOTAL_S, "total_s", "Time", UNIT_SECONDS, IN_SAMPLES, RANKS_MAX, SAMPLES_NONE,
       "the time of one pass")
METRIC(FASTEST_RANK_S, "fastest_rank_s", "Fastest rank", UNIT_SECONDS, IN_SAMPLES, RANKS_MIN,
       SAMPLES_NONE, "the same, for the rank that ended first")

METRIC(PEAK_RSS, "peak_rss_bytes", "Peak memory", UNIT_BYTES, OF_CASE, RANKS_MAX, SAMPLES_MAX,
       "resident memory during the case")
METRIC(GROWTH, "growth_bytes_per_iter", "Growth in an iteration", UNIT_BYTES, OF_CASE, RANKS_FIRST,
       SAMPLES_LAST, 
       "steady memory growth of the worst rank; for `write` and `read`, in one pass")
METRIC(NODES, "nodes_used", "Nodes", UNIT_COUNT, OF_CASE, RANKS_FIRST, SAMPLES_LAST,
       "how many nodes had ranks")
METRIC(IO, "io_used", "MPI-IO component", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "the MPI-IO component that was selected, or `unverified`")
METRIC(PML, "pml_used", "Messaging layer", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "the same for point-to-point messaging")
METRIC(BTL, "btl_used", "Transports", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_LAST,
       "the same for ob1's transports")
METRIC(FCOLL, "fcoll_used", "Collective algorithm", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "the same for ompio's collective algorithm")
METRIC(FILES, "files_used", "Files", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "`shared`, `per-node` or `per-rank`")
METRIC(CHUNK, "chunk_used", "Chunk", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "the chunk shape in the file")
METRIC(STRIPE_COUNT, "stripe_count_used", "Stripes", UNIT_COUNT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "the file's Lustre stripes, read back from it, or `all`")
METRIC(STRIPE_SIZE, "stripe_size_used", "Stripe size", UNIT_BYTES, OF_CASE, RANKS_FIRST,
       SAMPLES_SAME, "their size")
METRIC(FS_TYPE, "fs_type", "File system", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "the target's file system, such as `ext4`, `tmpfs` or `lustre`")
METRIC(FILE, "file", "Data file", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_LAST,
       "with `--keep`, the data file")
METRIC(LOG, "log", "Log", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_NONE,
       "a failed case's log, relative to the run's folder")
METRIC(WARNINGS, "warnings", "Warnings", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_NONE,
       "[`tag: explanation` entries](results.md#warnings), joined by `; `")

METRIC(RUN, "run", "Run", UNIT_TEXT, IN_SUMMARY, RANKS_FIRST, SAMPLES_NONE,
       "the run's `id` in `run.yaml`, which tells rows apart when summaries are joined")
METRIC(STARTED_UTC, "started_utc", "Start of the run", UNIT_TEXT, IN_SUMMARY, RANKS_FIRST,
       SAMPLES_NONE, "when the run began, in ISO 8601")
METRIC(COMPUTE_S, "compute_s", "Compute", UNIT_SECONDS, OF_SAMPLE, RANKS_SLOWEST, SAMPLES_MEAN,
       "the pauses of `compute` or of a replay in one pass, which no other time includes")
METRIC(CALLS, "calls", "System calls", UNIT_COUNT, OF_SAMPLE, RANKS_SUM, SAMPLES_MEAN,
       "[read and write system calls](method.md#system-calls) on the data files in one pass")
METRIC(CALL_BYTES, "call_bytes", "Bytes in system calls", UNIT_BYTES, OF_SAMPLE, RANKS_SUM,
       SAMPLES_MEAN, "the bytes that those calls moved")
METRIC(IO_RANKS, "io_ranks_used", "Ranks that did I/O", UNIT_COUNT, OF_SAMPLE, RANKS_SUM,
       SAMPLES_MAX, "how many ranks made such a call")
METRIC(LOCKS, "locks", "Locks", UNIT_COUNT, OF_SAMPLE, RANKS_SUM, SAMPLES_MEAN,
       "`fcntl` and `flock` locks taken on the data files in one pass")
METRIC(SLOWEST_RANK, "slowest_rank", "Slowest rank", UNIT_COUNT, OF_SAMPLE, RANKS_FIRST,
       SAMPLES_OF_STRAGGLER, "the rank that [worked longest](method.md#system-calls)")
METRIC(SLOWEST_HOST, "slowest_host", "Slowest host", UNIT_TEXT, OF_SAMPLE, RANKS_FIRST,
       SAMPLES_OF_STRAGGLER, "that rank's host")
METRIC(FAILED_PHASE, "failed_phase", "Phase", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_NONE,
       "where a case failed: `prepare`, `timed`, `verify` or `finalize`")
METRIC(FAILED_RANK, "failed_rank", "Failed rank", UNIT_COUNT, OF_CASE, RANKS_FIRST, SAMPLES_NONE,
       "the rank that failed or leaked")
METRIC(FAILED_SIGNAL, "failed_signal", "Signal", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_NONE,
       "the signal that ended it, such as `SIGSEGV`")
METRIC(FAILED_IN, "failed_in", "Function", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_NONE,
       "the function in which it crashed or hung, or the call that returned an error")

METRIC(CALL_S, "call_s", "Time in system calls", UNIT_SECONDS, OF_SAMPLE, RANKS_MAX, SAMPLES_MEAN,
       "the longest time that a rank spent in `calls` and `locks`. Of over 128 calls, "
       "those under 64 KiB are sampled. Empty if the library queued calls with `aio_*`")
METRIC(ALL_CALL_S, "all_call_s", "All ranks' time in system calls", UNIT_SECONDS, OF_SAMPLE,
       RANKS_SUM, SAMPLES_MEAN, "the same, summed over the ranks")
METRIC(RANK, "rank", "Rank", UNIT_COUNT, IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "whose reading it is")
METRIC(ITERATION, "iteration", "Iteration", UNIT_COUNT, IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "passes done so far")
METRIC(HEAP_BYTES, "heap_bytes", "Heap", UNIT_BYTES, IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "heap in use")
METRIC(RSS_BYTES, "rss_bytes", "Resident memory", UNIT_BYTES, IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "private resident memory")
METRIC(OPEN_FDS, "open_fds", "File descriptors", UNIT_COUNT, IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "open file descriptors")
METRIC(HDF5_IDS, "hdf5_ids", "Open HDF5 ids", UNIT_COUNT, IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "open HDF5 identifiers")
METRIC(ITERATION_S, "iteration_s", "Time of an iteration", UNIT_SECONDS, IN_SERIES, RANKS_FIRST,
       SAMPLES_NONE, "the mean time of a pass since the rank's previous row")
METRIC(ELAPSED_S, "elapsed_s", "Time", UNIT_SECONDS, IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "under a stonewall: the time since the round's last sample began")
METRIC(MOVED_BYTES, "moved_bytes", "Moved", UNIT_BYTES, IN_SERIES, RANKS_FIRST, SAMPLES_NONE,
       "the array bytes that all ranks had moved by then")
METRIC(DATA_RANKS, "data_ranks_used", "Ranks that moved data", UNIT_COUNT, OF_SAMPLE, RANKS_SUM,
       SAMPLES_MAX, "of `io_ranks_used`, those with an eighth of the largest rank's bytes or more")
METRIC(FILTER, "filter_used", "Filter", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "the filter of the largest array that has one, also in a workload or a `source`")
METRIC(LAYOUT, "layout_used", "Lustre layout", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "the file's whole Lustre layout, read back from it, as options of `lfs setstripe`")
METRIC(ROOM_BYTES, "room_bytes", "Room", UNIT_BYTES, OF_CASE, RANKS_FIRST, SAMPLES_LAST,
       "on Lustre, how large the case's files could have become together")
METRIC(ROOM_LIMIT, "room_limit", "Limit of the room", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_LAST,
       "what set that limit, if it was not the file system's free space: the striping, a pool, "
       "an OST or a quota")
METRIC(LAYOUT_ROOM_BYTES, "layout_room_bytes", "Room for the layout", UNIT_BYTES, OF_CASE,
       RANKS_FIRST, SAMPLES_LAST,
       "on Lustre, the room for any number of files with the case's layout")
METRIC(LAYOUT_ROOM_LIMIT, "layout_room_limit", "Limit of the layout's room", UNIT_TEXT, OF_CASE,
       RANKS_FIRST, SAMPLES_LAST, "what set that limit, as in `room_limit`")
METRIC(LOCK_CALLBACKS, "lock_callbacks", "Locks called back", UNIT_COUNT, OF_SAMPLE, RANKS_SUM,
       SAMPLES_MEAN, "how often Lustre took one of its own locks from a node in one pass, where "
       "the client's counter can be read")
METRIC(TRANSPORT, "transport_used", "Transport", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "what carried the messages between nodes, or between the ranks of the only node: "
       "`rc_verbs`, `tcp`, `openib`, `sm`")
METRIC(WALL_S, "wall_s", "Whole run", UNIT_SECONDS, OF_SAMPLE, RANKS_FIRST, SAMPLES_MEAN,
       "for [`bench try`](speed-up.md), the command's time from start to end")
METRIC(OUTPUT, "output", "Output", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_LAST,
       "`same`, `differs` or `varies`, against the program's files under its own settings")
METRIC(COMPARED_BYTES, "compared_bytes", "Output compared", UNIT_BYTES, OF_CASE, RANKS_FIRST,
       SAMPLES_LAST, "how much of those files that rests on")
METRIC(DRIVER, "driver_used", "PnetCDF's driver", UNIT_TEXT, OF_CASE, RANKS_FIRST, SAMPLES_SAME,
       "for PnetCDF, `mpiio`, or `gio` where its own driver bypassed MPI-IO")
METRIC(LIBRARY_S, "library_s", "Time above MPI-IO", UNIT_SECONDS, OF_SAMPLE, RANKS_SLOWEST,
       SAMPLES_MEAN, "the part of a [replay](speed-up.md)'s time that is taken from the recording, "
       "such as that in HDF5 or netCDF")
/* clang-format on */
