executable('timed_streams', 'timed_streams.cpp', build_by_default: false, dependencies: npuq_dep)

opencl = dependency('OpenCL', required: get_option('tests'))
if opencl.found()
  executable(
    'conversions',
    'conversions.cpp',
    build_by_default: false,
    cpp_args: native_flags,
    dependencies: [npuq_dep, opencl],
  )
endif
