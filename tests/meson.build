doctest = dependency('doctest', required: get_option('tests'))
json = dependency('nlohmann_json', required: get_option('tests'))
if not doctest.found() or not xtensor.found() or not json.found() or get_option('tests').disabled()
  subdir_done()
endif

# The kernels are built once for each instruction set, and the tests run those that this machine has. The wide sets
# come last, so that the linker takes a plain copy of every function that they share.
instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2'],
    'avx_vnni': ['-mavx2', '-mavxvnni'],
    'avx512': ['-mavx512vnni', '-mavx512bw', '-mavx512vl'],
    'avx512_vbmi': ['-mavx512vnni', '-mavx512bw', '-mavx512vl', '-mavx512vbmi', '-mavx512vbmi2'],
  }
endif
sanitized = get_option('b_sanitize') != 'none'
coverage = sanitized and cpp.get_id() == 'clang' ? ['-fsanitize=fuzzer-no-link'] : []

backend = static_library(
  'backend',
  'kernels/backend.cpp',
  'kernels/edge.cpp',
  cpp_args: ['-Wconversion', coverage],
  override_options: ['optimization=1'],
  dependencies: npuq_dep,
)
wide_sets = []
foreach name, flags : instruction_sets
  if sanitized and name not in ['portable', 'avx2']
    continue
  endif
  kernel_set = static_library(
    name,
    'kernels/kernel_set.cpp',
    cpp_args: flags + ['-Wconversion', '-DKERNEL_SET=' + name],
    override_options: ['optimization=' + (sanitized ? '0' : '1')],
    dependencies: npuq_dep,
  )
  if name == 'portable'
    portable_set = kernel_set
  else
    wide_sets += kernel_set
  endif
  executable(
    'run_cases_' + name,
    'kernels/run_cases.cpp',
    cpp_args: '-DKERNEL_SET=' + name,
    override_options: ['optimization=0'],
    link_whole: [backend, kernel_set],
    dependencies: npuq_dep,
  )
endforeach

# Ninja starts targets in this order, and the model's fuzzer takes longest to build.
if coverage.length() > 0
  fuzzers = {
    'files': files(
      '../examples/keyword_spotter/wav.cpp',
      '../examples/run/files.cpp',
      '../examples/run/npy.cpp',
      '../examples/run/scales.cpp',
      '../examples/run/vela_config.cpp',
    ),
    'model': [],
    'options': [],
    'stream': [],
    'weights': [],
  }
  foreach name, more_sources : fuzzers
    executable(
      'fuzz_' + name,
      'fuzz' / name + '.cpp',
      more_sources,
      cpp_args: coverage,
      override_options: ['optimization=' + (name == 'files' ? '0' : '1')],
      link_args: '-fsanitize=fuzzer',
      link_with: [backend, portable_set],
      dependencies: [npuq_dep, xtensor, json, dependency('flatbuffers', include_type: 'system')],
    )
  endforeach
endif

# The cases spend their time in the libraries above, and build much sooner without optimisation.
cases = static_library(
  'cases',
  'firmware/driver_double.cpp',
  'unit/arithmetic.cpp',
  'unit/arrays.cpp',
  'unit/driver.cpp',
  'unit/hazards.cpp',
  'unit/hazards_u85.cpp',
  'unit/heads.cpp',
  'unit/helpers.cpp',
  'unit/library.cpp',
  'unit/observing.cpp',
  'unit/operator_rules.cpp',
  'unit/operators.cpp',
  'unit/own_backend.cpp',
  'unit/passes.cpp',
  'unit/planning.cpp',
  'unit/rules.cpp',
  'unit/scaling.cpp',
  'unit/scheduling.cpp',
  'unit/search.cpp',
  'unit/threads.cpp',
  'unit/typed.cpp',
  'unit/u85.cpp',
  'unit/weights.cpp',
  override_options: ['optimization=0'],
  include_directories: 'firmware',
  dependencies: [npuq_dep, doctest, xtensor, json],
)
unit = executable(
  'unit',
  'unit/support.cpp',
  override_options: ['optimization=1'],
  link_whole: [backend, portable_set, cases, wide_sets],
  dependencies: [npuq_dep, doctest, dependency('threads')],
)
test('unit', unit, timeout: 600)

executable('load_file', 'firmware/load_file.cpp', cpp_args: '-Wconversion', dependencies: npuq_dep)

executable(
  'board_streams',
  'firmware/board_streams.cpp',
  override_options: ['optimization=0'],
  link_whole: [backend, portable_set],
  dependencies: npuq_dep,
)

if opencl.found()
  conversions = executable(
    'conversions',
    'kernels/conversions.cpp',
    cpp_args: native_flags,
    override_options: ['optimization=1'],
    dependencies: [npuq_dep, doctest, opencl],
  )
  test('conversions', conversions, timeout: 600)
endif
