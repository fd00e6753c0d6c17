subdir('virtual')
subdir('methods')
subdir('live')
