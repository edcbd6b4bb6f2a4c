unit_tests += files('test_lustre_layout.c', 'test_manifest.c', 'test_pace.c', 'test_placement.c',
                    'test_precision.c', 'test_protocol.c', 'test_same_failure.c')
