sources += files(
  'document.c',
  'parse.c',
)
