sources += files(
  'attempt.c',
  'changes.c',
  'knobs.c',
  'race.c',
  'recipe.c',
  'reduction.c',
  'variant.c',
  'write_up.c',
)
