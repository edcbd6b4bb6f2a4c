sources += files('log_excerpt.c', 'report.c')
