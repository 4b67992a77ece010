find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS unit_test_framework)

# The program again, with deliberately faulty back ends added.
add_executable(ulpbench_faulty faulty/altered.cpp faulty/main.cpp)
target_link_libraries(ulpbench_faulty PRIVATE ulpbench_harness OpenMP::OpenMP_CXX)
optimize_only(ulpbench_faulty)

add_library(ulpbench_faulty_plugin MODULE faulty/plugin.cpp)
target_include_directories(ulpbench_faulty_plugin PRIVATE ${PROJECT_SOURCE_DIR}/kernels/plugin/include)
target_compile_options(ulpbench_faulty_plugin PRIVATE -O1)

foreach(plugin IN ITEMS backward_plugin device_plugin)
  add_library(ulpbench_${plugin} MODULE faulty/${plugin}.cpp)
  target_include_directories(ulpbench_${plugin} PRIVATE ${PROJECT_SOURCE_DIR}/kernels/plugin/include)
  target_compile_options(ulpbench_${plugin} PRIVATE -O1)
endforeach()

# Plain kernels with planted faults and sound variations, and the count of how they are judged.
add_executable(ulpbench_judge
  judge/arithmetic.cpp judge/backend.cpp judge/indexing.cpp judge/main.cpp judge/movement.cpp judge/products.cpp
  judge/rows.cpp)
target_link_libraries(ulpbench_judge PRIVATE ulpbench_harness)
target_compile_options(ulpbench_judge PRIVATE -O3)
compile_by_folder(ulpbench_judge)
add_test(NAME judge/planted COMMAND ulpbench_judge)

add_executable(ulpbench_fused_judge judge/fused/main.cpp judge/fused/rows.cpp judge/fused/sequences.cpp)
target_link_libraries(ulpbench_fused_judge PRIVATE ulpbench_harness)
target_compile_options(ulpbench_fused_judge PRIVATE -O2)
compile_by_folder(ulpbench_fused_judge)
add_test(NAME judge/fused COMMAND ulpbench_fused_judge)

add_executable(ulpbench_backward_judge
  judge/backward/elementwise.cpp judge/backward/main.cpp judge/backward/norms.cpp judge/backward/products.cpp
  judge/backward/routing.cpp judge/backward/softmaxes.cpp judge/backward/steps.cpp)
target_link_libraries(ulpbench_backward_judge PRIVATE ulpbench_harness)
target_compile_options(ulpbench_backward_judge PRIVATE -O1)
compile_by_folder(ulpbench_backward_judge)
add_test(NAME judge/backward COMMAND ulpbench_backward_judge ${CMAKE_CURRENT_SOURCE_DIR}/judge/backward/cases.json)

add_executable(ulpbench_library_test reference/library.cpp)
target_link_libraries(ulpbench_library_test PRIVATE ulpbench_reference)
target_compile_options(ulpbench_library_test PRIVATE -O0)
add_test(NAME reference/library COMMAND ulpbench_library_test)

add_library(ulpbench_parsers STATIC parsers/parsers.cpp)
target_link_libraries(ulpbench_parsers PUBLIC ulpbench_harness)
target_compile_options(ulpbench_parsers PRIVATE -O0)
if(ULPBENCH_LIBFUZZER)
  add_executable(ulpbench_fuzzer parsers/fuzzer.cpp)
  target_link_options(ulpbench_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(ulpbench_fuzzer OBJECT EXCLUDE_FROM_ALL parsers/fuzzer.cpp)  # So that clang-tidy knows the file.
endif()
target_link_libraries(ulpbench_fuzzer PRIVATE ulpbench_parsers)

set(groups
  reference/arithmetic
  reference/comparison
  reference/dtype
  reference/error_model
  reference/examples
  reference/gradient
  reference/layout
  reference/narrow
  reference/parallel
  kernels/device
  kernels/openmp
  kernels/plugin
  import/benchdnn
  import/onnx
  import/training
  import/verbose_log
  compare/baseline
  compare/compare
  compare/excuses
  compare/parts
  compare/statistics
  harness/backward
  harness/bad_input
  harness/bulk
  harness/carried_errors
  harness/commands
  harness/faults
  harness/fill
  harness/fused
  harness/graph
  harness/judge
  harness/known_issues
  harness/later_calls
  harness/npy
  harness/stress
  harness/suite
  harness/supplied_data
  harness/version_1
  parsers/mutation
  parsers/variants
  repro/bundle
  repro/diagnosis
  repro/fuzz
  repro/onednn
  repro/shrink
  repro/sweep)

add_executable(ulpbench_tests main.cpp support.cpp)
target_link_libraries(ulpbench_tests PRIVATE ulpbench_parsers Boost::unit_test_framework pugixml::pugixml ulpbench_onnx)
target_compile_options(ulpbench_tests PRIVATE -O0)
target_compile_definitions(ulpbench_tests PRIVATE ULPBENCH_CXX="${CMAKE_CXX_COMPILER}"
  ULPBENCH_CMAKE="${CMAKE_COMMAND}" ULPBENCH_BUILD="${PROJECT_BINARY_DIR}" ULPBENCH_TESTS="${CMAKE_CURRENT_SOURCE_DIR}"
  ULPBENCH_FAULTY_PLUGIN="$<TARGET_FILE:ulpbench_faulty_plugin>"
  ULPBENCH_BACKWARD_PLUGIN="$<TARGET_FILE:ulpbench_backward_plugin>"
  ULPBENCH_DEVICE_PLUGIN="$<TARGET_FILE:ulpbench_device_plugin>"
  ULPBENCH_ONEDNN_INCLUDE="${OneDNN_INCLUDE_DIR}" ULPBENCH_ONEDNN_LIBRARY="${OneDNN_LIBRARY}")
add_dependencies(ulpbench_tests ulpbench ulpbench_faulty ulpbench_faulty_plugin ulpbench_backward_plugin
  ulpbench_device_plugin ulpbench_judge)

foreach(group IN LISTS groups)
  cmake_path(GET group FILENAME name)
  target_sources(ulpbench_tests PRIVATE ${group}_test.cpp)
  add_test(NAME ${group} COMMAND ulpbench_tests --run_test=${name}_test)
  set_tests_properties(${group} PROPERTIES LABELS unit)
endforeach()
compile_by_folder(ulpbench_tests)

foreach(suite IN ITEMS smoke regression headline variants models graphs fused)
  add_test(NAME suites/${suite} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/shipped_suite.sh $<TARGET_FILE:ulpbench> ${suite})
endforeach()

# These need programs or data from outside the toolchain, and exit 77 without them.
set(programs ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_test(NAME import/onnx_cases COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/onnx_cases.sh ${programs}/ulpbench)
add_test(NAME harness/schemas COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/schemas.sh ${programs} ${PROJECT_SOURCE_DIR})
add_test(NAME report/page COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/report/page.sh ${programs})
set_tests_properties(import/onnx_cases harness/schemas report/page PROPERTIES SKIP_RETURN_CODE 77)

add_test(NAME install/prefix COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/install/install.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
  ${CMAKE_CXX_COMPILER})

function(add_page_test name page)
  add_test(NAME docs/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/doc_commands.sh ${programs}/ulpbench
    ${PROJECT_SOURCE_DIR}/${page} ${ARGN})
  set_tests_properties(docs/${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
add_page_test(readme README.md)
add_page_test(gating docs/gating.md)
add_page_test(comparing docs/comparing.md)
add_page_test(reproducing docs/reproducing.md 3.13)

# A hang must not use up the whole job. The slowest test takes two minutes, and far longer under sanitizers.
set(ULPBENCH_TEST_SECONDS 900 CACHE STRING "The time limit of each test")
get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT ${ULPBENCH_TEST_SECONDS})
