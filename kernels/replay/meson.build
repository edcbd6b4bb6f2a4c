sources += files('index.c', 'note.c', 'reader.c', 'survey.c', 'typemap.c')
