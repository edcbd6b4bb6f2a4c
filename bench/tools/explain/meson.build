sources += files('explain.c')
