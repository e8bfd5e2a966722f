# The tenure command's readers of snapshots and traces.
if(NOT TARGET tenure_command)
  return()
endif()

add_executable(command_seeds command_seeds.c)
tenure_own_code(command_seeds)
target_link_libraries(command_seeds tenure)
foreach(rounds 1 3 12)
  set(files "trace=seeds/trace/${rounds} snapshot=seeds/snapshot/${rounds}")
  add_custom_command(TARGET command_seeds POST_BUILD VERBATIM
                     COMMAND rm -f seeds/trace/${rounds} seeds/snapshot/${rounds}
                     COMMAND ${CMAKE_COMMAND} -E env TENURE_OPTIONS=${files} ./command_seeds ${rounds})
endforeach()
set(tight "trace=seeds/trace/tight max_heap=6MiB pause_goal=50us stress=3")
add_custom_command(TARGET command_seeds POST_BUILD VERBATIM
                   COMMAND rm -f seeds/trace/tight
                   COMMAND ${CMAKE_COMMAND} -E env TENURE_OPTIONS=${tight} ./command_seeds 12)

get_target_property(sources tenure_command SOURCES)
list(FILTER sources EXCLUDE REGEX "/(main|run|launch|environment|heap|report)\\.c$")
add_library(command_parts STATIC ${sources} command.c)
instrument_for_fuzzing(command_parts)
target_include_directories(command_parts PUBLIC ${PROJECT_SOURCE_DIR}/cli ${YAJL_INCLUDE_DIR})
target_link_libraries(command_parts PUBLIC ${YAJL_LIBRARY} m)
foreach(function calloc reallocarray free fopen fclose exit)
  target_link_options(command_parts INTERFACE LINKER:--wrap=${function})
endforeach()

add_fuzzer(snapshot RUNS 3000 MAX_LENGTH 8000 SOURCES snapshot.c json_mutator.c)
add_fuzzer(trace RUNS 1000 MAX_LENGTH 24000 SOURCES trace.c json_mutator.c)
target_compile_definitions(fuzz_snapshot PRIVATE
                           EARLIER_SNAPSHOT="${CMAKE_CURRENT_BINARY_DIR}/seeds/snapshot/3")
foreach(fuzzer fuzz_snapshot fuzz_trace)
  target_link_libraries(${fuzzer} command_parts)
  add_dependencies(${fuzzer} command_seeds)
endforeach()

# What it does depends on the clock, which must not steer the fuzzer.
set_source_files_properties(${PROJECT_SOURCE_DIR}/cli/progress.c PROPERTIES
                            COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
