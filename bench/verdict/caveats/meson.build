sources += files('caveats.c')
