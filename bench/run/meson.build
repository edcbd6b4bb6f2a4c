# Getting cases measured.
subdir('launch')
subdir('worker')
subdir('driver')
