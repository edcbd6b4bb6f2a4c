sources += files(
  'doctor.c',
  'linkage.c',
  'unsafe_programs.c',
)
