# The judge, and the part of the harness that reads cases and writes results. It needs only headers besides.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-ffunction-sections -fdata-sections)

find_package(fmt QUIET GLOBAL)
find_package(nlohmann_json 3.11 QUIET)
find_package(Boost 1.74 CONFIG QUIET)
if(NOT fmt_FOUND OR NOT nlohmann_json_FOUND OR NOT Boost_FOUND)
  message(FATAL_ERROR "ulpbench needs the headers of fmt, nlohmann/json and Boost. "
    "Debian calls them libfmt-dev, nlohmann-json3-dev and libboost-dev; conda-forge fmt, nlohmann_json and libboost-devel.")
endif()
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)
add_subdirectory(../reference reference)

set(shared
  kernels/isa.cpp
  harness/support/cgroup.cpp
  harness/support/files.cpp
  harness/support/json_node.cpp
  harness/suite/arithmetic_json.cpp
  harness/suite/case.cpp
  harness/suite/case_reader.cpp
  harness/suite/case_writer.cpp
  harness/suite/default_fills.cpp
  harness/suite/fill.cpp
  harness/suite/fused_case.cpp
  harness/suite/graph_reader.cpp
  harness/suite/known_issues.cpp
  harness/suite/matrix.cpp
  harness/suite/npy.cpp
  harness/suite/origin.cpp
  harness/suite/runnable.cpp
  harness/suite/shard.cpp
  harness/suite/suite.cpp
  harness/suite/tensor_reader.cpp
  harness/timing/caches.cpp
  harness/timing/roofline.cpp
  harness/timing/timing.cpp
  harness/run/checked.cpp
  harness/run/storage.cpp
  harness/run/trial.cpp
  harness/results/environment.cpp
  harness/results/markdown.cpp
  harness/results/results.cpp
  harness/results/results_reader.cpp
  harness/results/results_writer.cpp
  harness/results/text.cpp
  harness/repro/bundle.cpp
  harness/repro/report.cpp
  harness/repro/standalone.cpp
  harness/sweep/figures.cpp
  harness/sweep/tally.cpp)
list(TRANSFORM shared PREPEND ${ulpbench_root}/)
add_library(ulpbench_shared STATIC ${shared})
target_link_libraries(ulpbench_shared PUBLIC ulpbench_reference nlohmann_json::nlohmann_json PRIVATE Boost::headers)
target_compile_definitions(ulpbench_shared PRIVATE "ULPBENCH_VERSION=\"${PROJECT_VERSION}\""
  "ULPBENCH_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
target_compile_options(ulpbench_shared PRIVATE $<$<CONFIG:Release>:-O1>)

set(CMAKE_UNITY_BUILD OFF)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS core/judgement.cpp core/module.cpp)
target_compile_options(nanobind-static-abi3 PRIVATE -w)
target_link_libraries(_core PRIVATE ulpbench_shared)
# The wheel must not depend on, or clash with, the C++ library of whatever else is in the process.
target_link_options(_core PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--gc-sections)
install(TARGETS _core LIBRARY DESTINATION ulpbench)
# conda's compiler adds the folder of its own libraries.
install(CODE [[file(RPATH_REMOVE FILE "${CMAKE_INSTALL_PREFIX}/ulpbench/$<TARGET_FILE_NAME:_core>")]])
