sources += files(
  'doctor.c',
  'linkage.c',
)
