sources += files(
  'contrast.c',
  'estimate.c',
  'size_model.c',
)
