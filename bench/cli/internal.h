#ifndef BENCH_CLI_INTERNAL_H
#define BENCH_CLI_INTERNAL_H

/* `bench internal ...`: the parts that a driver starts as processes of their own, and the maker of
 * docs/parameters.md. They are no public interface. `words` follow "internal", and end with NULL.
 * Returns the exit code. */
int internal_main(int count, char **words);

#endif
