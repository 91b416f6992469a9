example_flags = ['-Wconversion'] + native_flags

digits_literal = npuq_embed.process('digit_classifier/digits.tflite')
digits = executable('digits', 'digit_classifier/main.cpp', digits_literal, cpp_args: example_flags, dependencies: npuq_dep)
test('digits example', digits)

foreach name : ['tone_detector', 'detector', 'typed_digits']
  program = executable(name.replace('_', '-'), name / 'main.cpp', cpp_args: example_flags, dependencies: npuq_dep)
  test(name + ' example', program)
endforeach

# The models of the keyword spotter are not in this repository: see docs/sound.md.
shared_folder = meson.project_source_root() / '..' / 'shared'
if import('fs').is_dir(shared_folder / 'audio')
  keyword_literals = []
  foreach name, path : {'front_end': 'coverage/audio_front_end/model.tflite', 'classifier': 'audio/micro_speech.tflite'}
    keyword_literals += custom_target(
      name,
      input: shared_folder / path,
      output: name + '.inc',
      command: [embed, '@INPUT@', '@OUTPUT@'],
    )
  endforeach
  executable(
    'keyword-spotter',
    files('keyword_spotter/main.cpp', 'keyword_spotter/spotter.cpp', 'keyword_spotter/wav.cpp'),
    keyword_literals,
    cpp_args: example_flags,
    dependencies: npuq_dep,
  )
else
  message('keyword-spotter is left out, since ../shared/audio is missing')
endif

xtensor = dependency('xtensor', required: get_option('tests').enabled() or get_option('runner').enabled(), include_type: 'system')
if xtensor.found()
  # Clang 19 needs the older rule for template template arguments to read xtensor 0.24. Later ones lack the flag.
  if cpp.get_id() == 'clang' and cpp.version().version_compare('<20') and xtensor.version().version_compare('<0.25')
    old_rule = ['-fno-relaxed-template-template-args', '-Wno-deprecated']
    xtensor = declare_dependency(dependencies: xtensor, compile_args: old_rule)
  endif
  typed_filter = executable(
    'typed-filter',
    'typed_filter/main.cpp',
    cpp_args: example_flags,
    dependencies: [npuq_dep, xtensor],
  )
  test('typed filter example', typed_filter)
endif

runner_needs = [npuq_dep, xtensor]
foreach name : ['CLI11', 'nlohmann_json', 'flatbuffers']
  runner_needs += dependency(name, required: get_option('runner'), disabler: true, include_type: 'system')
endforeach
if xtensor.found() and not get_option('runner').disabled()
  # Optimising takes most of the time of a build, so each source file gets only the level that it needs. The kernels and
  # the simulator, which take the time of a run, get that of the whole project. With GCC's -Og the compiler builds in
  # two thirds of the time of -O1, and takes a tenth longer over MobileNet V2.
  runner_levels = [
    ['1', files('run/data.cpp', 'run/running.cpp')],
    ['g', files('run/compile.cpp')],
    [
      '0',
      files(
        'run/arguments.cpp',
        'run/files.cpp',
        'run/main.cpp',
        'run/npy.cpp',
        'run/report.cpp',
        'run/scales.cpp',
        'run/target.cpp',
        'run/vela_config.cpp',
      ),
    ],
  ]
  runner_parts = []
  foreach level : runner_levels
    runner_parts += static_library(
      'npuq-run-O' + level[0],
      level[1],
      cpp_args: example_flags,
      dependencies: runner_needs,
      override_options: ['optimization=' + level[0]],
      pic: false,
    )
  endforeach

  # GCC stops inlining once a source file has grown by 40%. The simulator's is so small that this slows it by a tenth.
  more_inlining = cpp.get_id() == 'gcc' ? ['--param=inline-unit-growth=200'] : []

  # The linker keeps the first copy that it meets of each inline function, so the most optimised objects come first.
  executable(
    'npuq-run',
    'run/kernels.cpp',
    'run/simulator.cpp',
    cpp_args: example_flags + more_inlining,
    dependencies: runner_needs,
    link_whole: runner_parts,
    install: true,
  )
endif
