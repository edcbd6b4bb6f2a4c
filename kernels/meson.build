sources += files('array/box.c', 'array/dtype.c')
subdir('codec')
subdir('datafile')
