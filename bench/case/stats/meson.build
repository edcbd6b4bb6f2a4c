sources += files(
  'contrast.c',
  'estimate.c',
)
