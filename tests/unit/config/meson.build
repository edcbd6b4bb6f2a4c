unit_tests += files('test_document.c', 'test_matrix.c', 'test_overrides.c', 'test_settings.c')
