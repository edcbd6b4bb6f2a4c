sources += files('import.c')
