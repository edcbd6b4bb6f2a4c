sources += files(
  'event.c',
  'failure.c',
  'order.c',
  'profile.c',
)
