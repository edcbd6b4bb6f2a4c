sources += files(
  'minimize.c',
  'shrink.c',
)
