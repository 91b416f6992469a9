doctest = dependency('doctest', required: get_option('tests'))
json = dependency('nlohmann_json', required: get_option('tests'))
if not doctest.found() or not xtensor.found() or not json.found() or get_option('tests').disabled()
  subdir_done()
endif

# The kernels are built once for each instruction set, and the tests run those that this machine has. The plain build
# comes first, so that the linker takes its copy of every function that they share.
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
kernel_sets = []
foreach name, flags : instruction_sets
  if sanitized and name not in ['portable', 'avx2']
    continue
  endif
  kernel_set = static_library(
    name,
    'kernels/kernel_set.cpp',
    cpp_args: flags + ['-Wconversion', '-DKERNEL_SET=' + name],
    override_options: ['optimization=1'],
    dependencies: npuq_dep,
  )
  kernel_sets += kernel_set
  executable(
    'run_cases_' + name,
    'kernels/run_cases.cpp',
    cpp_args: '-DKERNEL_SET=' + name,
    override_options: ['optimization=0'],
    link_whole: [backend, kernel_set],
    dependencies: npuq_dep,
  )
endforeach

unit = executable(
  'unit',
  'firmware/driver_double.cpp',
  'unit/support.cpp',
  'unit/arithmetic.cpp',
  'unit/arrays.cpp',
  'unit/driver.cpp',
  'unit/hazards.cpp',
  'unit/hazards_u85.cpp',
  'unit/heads.cpp',
  'unit/helpers.cpp',
  'unit/library.cpp',
  'unit/operator_rules.cpp',
  'unit/operators.cpp',
  'unit/own_backend.cpp',
  'unit/passes.cpp',
  'unit/planning.cpp',
  'unit/rules.cpp',
  'unit/scaling.cpp',
  'unit/scheduling.cpp',
  'unit/search.cpp',
  'unit/typed.cpp',
  'unit/u85.cpp',
  'unit/weights.cpp',
  override_options: ['optimization=1'],
  include_directories: 'firmware',
  link_whole: [backend, kernel_sets],
  dependencies: [npuq_dep, doctest, xtensor, json, dependency('threads')],
)
test('unit', unit, timeout: 600)

executable('load_file', 'firmware/load_file.cpp', cpp_args: '-Wconversion', dependencies: npuq_dep)

executable(
  'board_streams',
  'firmware/board_streams.cpp',
  override_options: ['optimization=0'],
  link_whole: [backend, kernel_sets[0]],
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

if coverage.length() > 0
  foreach name : ['model', 'options', 'stream', 'weights']
    executable(
      'fuzz_' + name,
      'fuzz' / name + '.cpp',
      cpp_args: coverage,
      link_args: '-fsanitize=fuzzer',
      link_with: [backend, kernel_sets[0]],
      dependencies: [npuq_dep, dependency('flatbuffers', include_type: 'system')],
    )
  endforeach
endif
