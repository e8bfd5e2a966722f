# Clients of libgc.so.1, built against libgc's own headers and library, as any program is.
pkg_check_modules(libgc REQUIRED IMPORTED_TARGET bdw-gc)

add_library(client_support STATIC ../harness.c ../process.c client.c)
tenure_own_code(client_support)
target_include_directories(client_support PUBLIC ..)
target_link_libraries(client_support PUBLIC PkgConfig::libgc PkgConfig::cmocka Threads::Threads ${CMAKE_DL_LIBS})

add_library(plugin MODULE plugin.c)
tenure_own_code(plugin)

# Each suite runs on Tenure under `verify`, then with `stress` and with `eager` too, and on libgc itself,
# which shows that what it expects is libgc's behaviour.
set(replaced LD_LIBRARY_PATH=$<TARGET_FILE_DIR:gc>)
file(GLOB suites CONFIGURE_DEPENDS test_*.c)
foreach(source ${suites})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE test_ libgc_ suite ${name})
  add_executable(${suite} ${source})
  tenure_own_code(${suite})
  target_link_libraries(${suite} client_support)
  add_dependencies(${suite} gc plugin)
  foreach(run "" _stressed _eager _on_libgc)
    add_test(NAME ${suite}${run} COMMAND ${suite})
  endforeach()
  set_tests_properties(${suite} PROPERTIES ENVIRONMENT "${replaced};TEST_OPTIONS=verify")
  set_tests_properties(${suite}_stressed PROPERTIES ENVIRONMENT "${replaced};TEST_OPTIONS=verify stress=499")
  set_tests_properties(${suite}_eager PROPERTIES ENVIRONMENT "${replaced};TEST_OPTIONS=verify eager")
endforeach()

foreach(script interface programs)
  add_test(NAME check_libgc_${script}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_${script}.sh $<TARGET_FILE_DIR:gc> ${CMAKE_CURRENT_BINARY_DIR}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 600)
