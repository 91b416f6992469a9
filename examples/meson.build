example_flags = ['-Wconversion'] + native_flags

digits_literal = npuq_embed.process('digit_classifier/digits.tflite')
digits = executable('digits', 'digit_classifier/main.cpp', digits_literal, cpp_args: example_flags, dependencies: npuq_dep)
test('digits example', digits)

foreach name : ['keyword_spotter', 'detector']
  program = executable(name.replace('_', '-'), name / 'main.cpp', cpp_args: example_flags, dependencies: npuq_dep)
  test(name + ' example', program)
endforeach

xtensor = dependency('xtensor', required: get_option('tests').enabled() or get_option('runner').enabled(), include_type: 'system')
if xtensor.found()
  # Clang 19 needs the older rule for template template arguments to read xtensor 0.24.
  if cpp.get_id() == 'clang' and xtensor.version().version_compare('<0.25')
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
  executable('npuq-run', 'run/main.cpp', 'run/running.cpp', cpp_args: example_flags, dependencies: runner_needs, install: true)
endif
