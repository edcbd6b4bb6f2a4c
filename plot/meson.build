install_data('__main__.py', install_dir: data_dir / 'plot')
install_subdir('benchplot', install_dir: data_dir / 'plot',
               exclude_directories: ['__pycache__', 'figures/__pycache__'])
