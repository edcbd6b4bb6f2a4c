sources += files(
  'basis.c',
  'locks.c',
  'outcomes.c',
  'rules.c',
  'safety.c',
  'wrong_data.c',
)
