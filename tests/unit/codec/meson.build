unit_tests += files('test_chunk.c', 'test_datafile.c', 'test_filter.c')
