unit_tests += files('test_base.c', 'test_case.c', 'test_datatype.c', 'test_geometry.c',
                    'test_growth.c', 'test_pattern.c')
