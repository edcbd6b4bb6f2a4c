sources += files(
  'forecast.c',
  'limits.c',
  'plan.c',
  'plan_advice.c',
  'plan_wording.c',
  'size_model.c',
  'tunables.c',
)
