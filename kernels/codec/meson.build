# The registry, which gives the values of `filter`, their help and the plugins. A codec NAME is
# the table codec_NAME in NAME.c. One that needs a library is registered by that library's row in
# scripts/deps, and any other is named here.
codecs = []
foreach name, library : libraries
  codecs += library.get('codec', false) ? name : []
endforeach
codecs += ['szip']
built_into_hdf5 = ['zlib', 'szip']

configure_file(output: 'registry.h', configuration: {
  'CODEC_NAMES': 'codec_' + ', codec_'.join(codecs),
  'CODEC_ADDRESSES': '&codec_' + ', &codec_'.join(codecs),
})
foreach name : codecs
  sources += files(name + '.c')
endforeach
sources += files('chunk.c', 'filter.c', 'pipeline.c')
if hdf5.found()
  sources += files('register.c')
endif
