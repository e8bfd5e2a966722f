# The shared libraries as a guest in someone else's process: when the system refuses them memory and
# threads, when they are unloaded, and under the tools that the host is checked with. These tests bring
# their own malloc or sanitizer.
if(CMAKE_C_FLAGS MATCHES sanitize OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(refusals_native refusals_native.c refusals.c ../harness.c ../process.c)
target_link_libraries(refusals_native tenure PkgConfig::cmocka)
add_executable(refusals_libgc refusals_libgc.c refusals.c ../harness.c ../process.c)
target_link_libraries(refusals_libgc gc PkgConfig::cmocka Threads::Threads)

# One plugin links the shared library, and two more each have a copy of their own.
foreach(plugin shared first second)
  add_library(guest_${plugin} MODULE guest.c)
  tenure_own_code(guest_${plugin})
  if(plugin STREQUAL shared)
    target_link_libraries(guest_${plugin} tenure)
  else()
    target_link_libraries(guest_${plugin} tenure_static)
    target_link_options(guest_${plugin} PRIVATE LINKER:--exclude-libs,libtenure.a)
  endif()
endforeach()
add_executable(unloading unloading.c ../harness.c ../process.c)
target_link_libraries(unloading PkgConfig::cmocka Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(unloading guest_shared guest_first guest_second)

foreach(suite refusals_native refusals_libgc unloading)
  tenure_own_code(${suite})
  target_include_directories(${suite} PRIVATE ..)
  add_test(NAME ${suite} COMMAND ${suite})
endforeach()

foreach(tool address thread valgrind gdb)
  add_test(NAME check_under_${tool}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_tools.sh ${PROJECT_BINARY_DIR} ${tool}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 600)
