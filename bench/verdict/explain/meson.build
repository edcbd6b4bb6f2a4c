sources += files('causes.c', 'evidence.c', 'remedies.c', 'report.c')
