# The parser of TENURE_OPTIONS. Its seeds and its dictionary come from the table of options.
set(base ${PROJECT_SOURCE_DIR}/src/base)
add_fuzzer(options RUNS 10000 MAX_LENGTH 5000 FLAGS -dict=${CMAKE_CURRENT_BINARY_DIR}/options.dict
           SOURCES options.c ${base}/options.c ${base}/settings.c ${base}/text.c)
target_link_libraries(fuzz_options tenure_checked)
target_link_options(fuzz_options PRIVATE LINKER:--wrap=os_write)

add_executable(options_words options_words.c)
tenure_own_code(options_words)
target_link_libraries(options_words tenure_checked)
add_custom_command(TARGET options_words POST_BUILD COMMAND options_words seeds/options >options.dict)
add_dependencies(fuzz_options options_words)
