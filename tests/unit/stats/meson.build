unit_tests += files('test_coverage.c', 'test_csv.c', 'test_estimate.c', 'test_table.c')
