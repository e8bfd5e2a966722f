# The tenure command, if there is YAJL to read JSON with.
find_path(YAJL_INCLUDE_DIR yajl/yajl_parse.h)
find_library(YAJL_LIBRARY yajl)
if(NOT YAJL_INCLUDE_DIR OR NOT YAJL_LIBRARY)
  message(STATUS "The tenure command is not built: it needs YAJL")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tenure_command ${sources})
tenure_own_code(tenure_command)
target_include_directories(tenure_command PRIVATE ${YAJL_INCLUDE_DIR})
target_compile_definitions(tenure_command PRIVATE TENURE_VERSION="${PROJECT_VERSION}")
target_compile_options(tenure_command PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_link_libraries(tenure_command PRIVATE ${YAJL_LIBRARY} m)
# In bin/, since tenure/ is the folder of libgc.so.1.
set_target_properties(tenure_command PROPERTIES OUTPUT_NAME tenure
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS tenure_command)
install(FILES tenure.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# `tenure run` finds the folder of libgc.so.1 from its own, so that any prefix works.
file(RELATIVE_PATH libgc_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/tenure)
target_compile_definitions(tenure_command PRIVATE TENURE_LIBGC_FROM_BIN="${libgc_from_bin}")
add_dependencies(tenure_command gc)
