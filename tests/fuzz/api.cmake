# Sequences of calls of the API. The collector and the mutator are built again, with no optimisation,
# which would take longer than the short pass does.
add_fuzzer(api RUNS 100 MAX_LENGTH 4000 FLAGS -len_control=0
           SOURCES api.c ${mutator_sources} ../support.c ../runtime_support.c
                   ${PROJECT_SOURCE_DIR}/src/tenure.c ${PROJECT_SOURCE_DIR}/src/runtime.c)
target_compile_options(fuzz_api PRIVATE -O0)
target_link_libraries(fuzz_api test_support)

# Any bytes are a script. These are long enough to fill a heap.
foreach(code RANGE 1 255)
  string(ASCII ${code} letter)
  string(APPEND letters "${letter}")
endforeach()
foreach(seed RANGE 1 16)
  string(RANDOM LENGTH 1500 ALPHABET "${letters}" RANDOM_SEED ${seed} script)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/seeds/api/${seed} "${script}")
endforeach()
