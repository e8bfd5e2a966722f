# The JVM's reader of class files, and its translator.
if(NOT TARGET jvm_programs)
  return()
endif()

# What reads a class is built again. The interpreter, which only runs java.base here, is not.
set(readers "/(classes/[a-z_]+|code/(builder|translate|link|escape|null_messages)|natives/(classes|reflection)|vm/(errors|strings))\\.c")
get_target_property(sources tenure-jvm SOURCES)
list(FILTER sources INCLUDE REGEX "${readers}$")
set(classes ${PROJECT_BINARY_DIR}/tests/jvm/classes)
add_library(jvm_parts OBJECT ${sources} jvm.c code_check.c)
instrument_for_fuzzing(jvm_parts)
target_include_directories(jvm_parts PUBLIC ${PROJECT_SOURCE_DIR}/jvm)
target_compile_definitions(jvm_parts PRIVATE JAVA_HOME="${TENURE_JAVA_HOME}" TEST_CLASSES="${classes}")
target_compile_options(jvm_parts PUBLIC -Wno-pedantic -Wno-missing-field-initializers -fno-strict-aliasing)
# Which way the collector's inline paths go depends on timing, which must not steer the fuzzer.
target_compile_options(jvm_parts PRIVATE
                       "-DTN_PATH=static __attribute__((unused, noinline, no_sanitize(\"coverage\")))")
target_link_libraries(jvm_parts PUBLIC tenure_static ${ZIP_LIBRARY} z m)
target_link_options(jvm_parts INTERFACE LINKER:--wrap=try_method,--wrap=call_static)
set(others "$<FILTER:$<TARGET_OBJECTS:tenure-jvm>,EXCLUDE,(${readers}|/main\\.c)\\.o$>")

add_fuzzer(class RUNS 4000 MAX_LENGTH 8192 FLAGS -detect_leaks=0 SOURCES class.c ${others})
add_fuzzer(bytecode RUNS 5000 MAX_LENGTH 1000 FLAGS -len_control=0 -detect_leaks=0 SOURCES bytecode.c ${others})
foreach(fuzzer fuzz_class fuzz_bytecode)
  target_link_libraries(${fuzzer} jvm_parts)
  add_dependencies(${fuzzer} jvm_programs)
endforeach()
add_custom_command(TARGET fuzz_class POST_BUILD VERBATIM COMMAND
                   find ${classes} -name *.class -size -8193c -exec cp -t seeds/class {} +
                   COMMAND tenure-jvm -cp ${classes} DynamicSeed seeds/class/Dynamic.class)
