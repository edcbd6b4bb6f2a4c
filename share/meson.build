install_man('bench.1')
install_data('bench.bash', rename: 'bench',
             install_dir: get_option('datadir') / 'bash-completion' / 'completions')
install_data('bench.sbatch', install_dir: data_dir)

doc_dir = get_option('datadir') / 'doc' / 'bench'
install_subdir('../docs', install_dir: doc_dir, strip_directory: true)
install_data('../LICENSE', install_dir: doc_dir)
