# libFuzzer targets, which need clang. The target `fuzzers` builds them and their seeds, and
# .ci/fuzz runs them. Each *.cmake here adds some.
add_custom_target(fuzzers)

# Builds a target with the sanitizers, and with the coverage that guides libFuzzer. The depth of the
# stack is left out, since it varies with where the stack lies, and a pass would not repeat.
function(instrument_for_fuzzing target)
  tenure_own_code(${target})
  target_compile_options(${target} PRIVATE -O1 -gline-tables-only -fno-omit-frame-pointer
                         -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow -fno-sanitize-recover=all
                         -fno-sanitize-coverage=stack-depth)
endfunction()

# add_fuzzer(NAME RUNS n MAX_LENGTH bytes SOURCES file... [FLAGS flag...]) makes fuzz_NAME. RUNS is
# the length of its short pass, and FLAGS are for libFuzzer. It starts from the files in the build's
# seeds/NAME, with the words in NAME.dict if there is one.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "RUNS;MAX_LENGTH" "SOURCES;FLAGS")
  add_executable(fuzz_${name} ${its_SOURCES})
  instrument_for_fuzzing(fuzz_${name})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined)
  add_dependencies(fuzzers fuzz_${name})

  set(flags -runs=${its_RUNS} -max_len=${its_MAX_LENGTH} ${its_FLAGS})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
    list(APPEND flags -dict=${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
  endif()
  list(JOIN flags "\n" lines)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.flags "${lines}\n")
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/seeds/${name})
endfunction()

file(GLOB parts CONFIGURE_DEPENDS *.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
