executable('operator_table', 'operator_table.cpp', override_options: ['optimization=0'], dependencies: npuq_dep)
