sources += files('note.c')
