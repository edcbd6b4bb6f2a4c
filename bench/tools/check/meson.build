sources += files('check.c', 'folder.c')
