sources += files(
  'document.c',
  'emit.c',
  'node.c',
  'syntax.c',
)
