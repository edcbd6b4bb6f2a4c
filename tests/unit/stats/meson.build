unit_tests += files('test_csv.c', 'test_estimate.c', 'test_table.c')
