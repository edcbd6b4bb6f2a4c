sources += files('causes.c', 'evidence.c', 'explain.c', 'remedies.c', 'report.c')
