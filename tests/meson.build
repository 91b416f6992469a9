doctest = dependency('doctest', required: get_option('tests'))
if not doctest.found()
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
kernel_sets = []
foreach name, flags : instruction_sets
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
    'kernels/edge.cpp',
    cpp_args: '-DKERNEL_SET=' + name,
    override_options: ['optimization=0'],
    link_with: kernel_set,
    dependencies: npuq_dep,
  )
endforeach

unit = executable(
  'unit',
  'kernels/edge.cpp',
  'unit/support.cpp',
  'unit/arithmetic.cpp',
  'unit/arrays.cpp',
  'unit/hazards.cpp',
  'unit/operator_rules.cpp',
  'unit/operators.cpp',
  'unit/planning.cpp',
  'unit/rules.cpp',
  'unit/scaling.cpp',
  'unit/scheduling.cpp',
  'unit/typed.cpp',
  'unit/weights.cpp',
  override_options: ['optimization=1'],
  link_whole: kernel_sets,
  dependencies: [npuq_dep, doctest, xtensor],
)
test('unit', unit, timeout: 600)
