project(
  'npuq',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'debug=false', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')

# Clang's default is too low for all but the smallest models. GCC's serves for a few megabytes of weights.
limits = cpp.get_id() == 'clang' ? ['-fconstexpr-steps=1000000000'] : ['-fconstexpr-ops-limit=4000000000']

npuq_dep = declare_dependency(
  include_directories: 'include',
  compile_args: limits,
  dependencies: dependency('boost', include_type: 'system'),
)
meson.override_dependency('npuq', npuq_dep)

# npuq_embed.process('kws.tflite') gives a source kws.inc, which holds the file as a string literal.
npuq_embed = generator(find_program('tools/embed.py'), output: '@BASENAME@.inc', arguments: ['@INPUT@', '@OUTPUT@'])

if not meson.is_subproject()
  native_flags = get_option('native') ? cpp.get_supported_arguments('-march=native') : []
  subdir('benchmarks')
  subdir('examples')
  subdir('tests')
  subdir('tools')
endif
