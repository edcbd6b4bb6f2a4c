sources += files('contrast.c', 'estimate.c', 'student.c')
