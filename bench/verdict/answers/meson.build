sources += files(
  'answers.c',
  'failures.c',
  'next_steps.c',
)
