sources += files('python.c', 'report.c')
