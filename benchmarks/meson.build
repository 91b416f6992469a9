executable('timed_streams', 'timed_streams.cpp', build_by_default: false, dependencies: npuq_dep)
