find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# The library built file by file, with its assertions on and its internals in reach.
file(GLOB library_sources CONFIGURE_DEPENDS ../src/*/*.c ../src/exports.c)
list(FILTER library_sources EXCLUDE REGEX /libgc/)
add_library(tenure_checked STATIC ${library_sources})
tenure_own_code(tenure_checked)
target_compile_definitions(tenure_checked PUBLIC TENURE_ASSERTIONS)
target_compile_options(tenure_checked PRIVATE -fexceptions)
target_include_directories(tenure_checked PUBLIC ../include ../src)
target_link_libraries(tenure_checked PUBLIC Threads::Threads)

file(GLOB mutator_sources CONFIGURE_DEPENDS mutator/*.c)
add_library(test_support STATIC harness.c process.c support.c runtime_support.c script.c ${mutator_sources})
tenure_own_code(test_support)
target_include_directories(test_support PUBLIC .)
# The tests' globals, `heap` and `self`, share their names with the library's parameters.
target_compile_options(test_support PUBLIC -Wno-shadow ${TENURE_KEEP_ADDRESSES})
target_link_options(test_support PUBLIC ${TENURE_KEEP_ADDRESSES_AT_LINK})
target_link_libraries(test_support PUBLIC tenure_checked PkgConfig::cmocka)

file(GLOB suites CONFIGURE_DEPENDS test_*.c)
foreach(source ${suites})
  get_filename_component(suite ${source} NAME_WE)
  add_executable(${suite} ${source})
  tenure_own_code(${suite})
  target_link_libraries(${suite} test_support)
  add_test(NAME ${suite} COMMAND ${suite})
endforeach()

foreach(suite types young old roots threads random bulk preempt finalizers embedding fibers
              stacks area interning monitors counted)
  add_test(NAME test_${suite}_stressed COMMAND test_${suite})
  set_tests_properties(test_${suite}_stressed PROPERTIES ENVIRONMENT TEST_STRESS=29)
endforeach()

# Programs that use the shared library as its users would.
foreach(source test_header.cpp test_classes.cpp jit_client.c)
  get_filename_component(client ${source} NAME_WE)
  add_executable(${client} ${source})
  tenure_own_code(${client})
  target_link_libraries(${client} tenure)
  add_test(NAME ${client} COMMAND ${client})
endforeach()

add_executable(options_page options_page.c)
tenure_own_code(options_page)
target_link_libraries(options_page tenure_checked)

foreach(script docs layers models packaging deb vendor exports workloads)
  add_test(NAME check_${script}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_${script}.sh ${PROJECT_BINARY_DIR}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_test(NAME check_faults COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/faults/plant.py --check)

add_subdirectory(hosting)
add_subdirectory(inspect)
add_subdirectory(libgc)
add_subdirectory(ports EXCLUDE_FROM_ALL)
add_subdirectory(soak)
if(TARGET tenure_command)
  add_subdirectory(cli)
endif()
if(TARGET tenure-jvm)
  add_subdirectory(jvm)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  add_subdirectory(fuzz EXCLUDE_FROM_ALL)
endif()

get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 600)

# The longest start first, so that no CPU idles at the end.
set_tests_properties(test_threads test_random test_preempt check_models PROPERTIES COST 100)

# Resident memory is measured with the CPUs to itself.
set_tests_properties(test_limits PROPERTIES RUN_SERIAL TRUE)
