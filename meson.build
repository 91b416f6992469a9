project(
  'npuq',
  'cpp',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'debug=false', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')

# Clang's default is too low for all but the smallest models. GCC's serves for a few megabytes of weights.
# The second flag for GCC keeps a model's file out of the object at -O0, wherever the array is declared.
gcc_flags = ['-fconstexpr-ops-limit=4000000000', '-ftoplevel-reorder']
usage_flags = cpp.get_id() == 'clang' ? ['-fconstexpr-steps=1000000000'] : gcc_flags

# Hana is headers alone, so the build machine's copy serves a cross build too. A cross compiler must not see the rest of
# /usr/include, so it gets a folder that holds nothing else.
if meson.is_cross_build() or get_option('boost_include_dir') != ''
  folder = meson.current_build_dir() / 'hana'
  run_command('tools/isolate_hana.py', folder, get_option('boost_include_dir'), check: true)
  hana = declare_dependency(compile_args: '-isystem' + folder)
else
  hana = dependency('boost', include_type: 'system')
endif

npuq_dep = declare_dependency(include_directories: 'include', compile_args: usage_flags, dependencies: hana)
meson.override_dependency('npuq', npuq_dep)

# npuq_embed.process('kws.tflite') gives a source kws.inc, which holds the file as a string literal. For another name,
# give custom_target the program npuq-embed.
embed = find_program('tools/embed.py')
meson.override_find_program('npuq-embed', embed)
npuq_embed = generator(embed, output: '@BASENAME@.inc', arguments: ['@INPUT@', '@OUTPUT@'])

# The twin of CMake's npuq_add_model is a program, and the dependency npuq-model-gcc or npuq-model-clang.
# docs/getting-started.md shows their use.
meson.override_find_program('npuq-add-model', find_program('tools/add_model.py'))
model_flags = import('keyval').load(files('cmake/model-flags.txt')[0])
foreach compiler : ['gcc', 'clang']
  name = 'npuq-model-' + compiler
  flags = ' '.join(model_flags['common'], model_flags[compiler])
  meson.override_dependency(name, declare_dependency(compile_args: flags.split(), dependencies: npuq_dep))
  configure_file(
    input: 'cmake/npuq-model.pc.in',
    output: name + '.pc',
    configuration: {'COMPILER': compiler, 'FLAGS': flags, 'VERSION': meson.project_version()},
    install: not meson.is_subproject(),
    install_dir: get_option('datadir') / 'pkgconfig',
  )
endforeach

if not meson.is_subproject()
  install_subdir('include/npuq', install_dir: get_option('includedir'))
  install_data('tools/embed.py', rename: 'npuq-embed', install_dir: get_option('bindir'))
  install_data('tools/add_model.py', rename: 'npuq-add-model', install_dir: get_option('bindir'))
  import('pkgconfig').generate(
    name: 'npuq',
    description: 'A compiler for quantized neural networks on Arm Ethos-U, in C++20 headers',
    install_dir: get_option('datadir') / 'pkgconfig',
  )

  native_flags = get_option('native') ? cpp.get_supported_arguments('-march=native') : []
  subdir('benchmarks')
  subdir('examples')
  subdir('tests')
  subdir('tools')
endif
