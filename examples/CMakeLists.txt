# The C examples, as build/examples/NAME.
function(add_example name library)
  add_executable(example_${name} c/${name}.c)
  target_link_libraries(example_${name} PRIVATE ${library})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

add_example(quickstart zl::zl)
add_example(stages zl::zl)
add_example(cuda_source zl::zl)
add_example(expression zl::zl)
add_example(saved zl::exec)
