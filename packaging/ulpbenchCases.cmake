# Read by CTest, for ulpbench_add_test(EACH_CASE).
cmake_policy(VERSION 3.20)

function(_ulpbench_add_cases prefix program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SUITES;OPTIONS")
  # If this fails there are no names, and the test of the whole suite says why.
  execute_process(COMMAND "${program}" list ${arg_SUITES} --names OUTPUT_VARIABLE names ERROR_QUIET)
  # Not as a CMake list, which would split or join names that hold ; or [.
  while(NOT names STREQUAL "")
    string(FIND "${names}" "\n" end)
    string(SUBSTRING "${names}" 0 ${end} name)
    math(EXPR end "${end} + 1")
    string(SUBSTRING "${names}" ${end} -1 names)
    string(REGEX REPLACE "([[*?\\\\])" "\\\\\\1" glob "${name}")
    add_test("${prefix}/${name}" "${program}" run ${arg_SUITES} "--filter=${glob}" ${arg_OPTIONS})
    set_tests_properties("${prefix}/${name}" PROPERTIES SKIP_REGULAR_EXPRESSION "(^|\n)ulpbench: no case was verified\n")
  endwhile()
endfunction()
