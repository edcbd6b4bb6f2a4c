sources += files(
  'event.c',
  'order.c',
)
