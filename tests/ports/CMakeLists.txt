# What .ci/ports builds with each toolchain. The suites in PORT_SUITES are linked into one program, so
# that link-time optimisation runs once. Nothing here is part of `all`.
list(TRANSFORM PORT_SUITES REPLACE ".+" "../test_\\0.c" OUTPUT_VARIABLE sources)
add_library(port_objects OBJECT ucontext.c ${sources})
target_link_libraries(port_objects PUBLIC test_support)
foreach(program suites static_suites)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE port_objects)
endforeach()
target_link_options(static_suites PRIVATE -static)

# A port with no libgc of its own links the clients with Tenure's.
file(GLOB client_sources CONFIGURE_DEPENDS ../libgc/test_*.c)
add_executable(libgc_suites ucontext.c ${client_sources})
target_link_libraries(libgc_suites PRIVATE client_support $<$<NOT:$<BOOL:${libgc_LIBRARIES}>>:gc>)
add_dependencies(libgc_suites plugin)

add_executable(classes ../test_classes.cpp)
target_link_libraries(classes PRIVATE tenure_checked)
target_compile_options(classes PRIVATE ${TENURE_KEEP_ADDRESSES})

add_executable(host host.c)
target_include_directories(host PRIVATE ../../include)
target_link_libraries(host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(host tenure gc)

foreach(target port_objects libgc_suites classes host)
  tenure_own_code(${target})
endforeach()
target_compile_options(port_objects PRIVATE -Wno-shadow)
