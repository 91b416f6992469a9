example_flags = ['-Wconversion'] + native_flags

digits = executable(
  'digits',
  'digit_classifier/main.cpp',
  npuq_embed.process('digit_classifier/digits.tflite'),
  cpp_args: example_flags,
  dependencies: npuq_dep,
)
test('digits example', digits)

cli11 = dependency('CLI11', required: get_option('runner'))
json = dependency('nlohmann_json', required: get_option('runner'))
if cli11.found() and json.found()
  executable('npuq-run', 'run/main.cpp', cpp_args: example_flags, dependencies: [npuq_dep, cli11, json])
endif

xtensor = dependency('xtensor', required: get_option('tests'), include_type: 'system')
if xtensor.found()
  typed_filter = executable(
    'typed-filter',
    'typed_filter/main.cpp',
    cpp_args: example_flags,
    dependencies: [npuq_dep, xtensor],
  )
  test('typed filter example', typed_filter)
endif
