sources += files('note.c', 'reader.c', 'typemap.c')
