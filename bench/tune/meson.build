sources += files(
  'knobs.c',
  'race.c',
  'recipe.c',
)
