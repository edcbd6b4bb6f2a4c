# Commands that run cases and judge them.
subdir('check')
subdir('doctor')
subdir('explain')
subdir('import')
subdir('record')
subdir('try')
subdir('tune')
subdir('shrink')
