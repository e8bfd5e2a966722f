# tenure-jvm, if there is a JDK 17 whose class library it can run on.
file(GLOB likely_homes /usr/lib/jvm/*17*)
foreach(home $ENV{JAVA_HOME} ${likely_homes})
  if(NOT TENURE_JAVA_HOME AND EXISTS ${home}/jmods/java.base.jmod AND EXISTS ${home}/release)
    file(STRINGS ${home}/release is_17 REGEX "^JAVA_VERSION=\"17[.\"]")
    if(is_17)
      file(REAL_PATH ${home} home)
      set(TENURE_JAVA_HOME ${home} CACHE PATH "The JDK 17 that tenure-jvm runs on")
    endif()
  endif()
endforeach()
find_library(ZIP_LIBRARY zip)
find_package(ZLIB QUIET)
if(NOT TENURE_JAVA_HOME OR NOT ZIP_LIBRARY OR NOT ZLIB_FOUND)
  message(STATUS "tenure-jvm is not built: it needs a JDK 17, libzip and zlib")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
add_executable(tenure-jvm ${sources})
tenure_own_code(tenure-jvm)
target_include_directories(tenure-jvm PRIVATE .)
target_compile_definitions(tenure-jvm PRIVATE JAVA_HOME="${TENURE_JAVA_HOME}")
# It uses GNU C's computed gotos and case ranges, reads slots as several types, and keeps Java's rounding.
target_compile_options(tenure-jvm PRIVATE -Wno-pedantic -Wno-missing-field-initializers -fno-strict-aliasing
                       -ffp-contract=off $<$<NOT:$<CONFIG:Debug>>:-O2>)
# Or gcc merges the interpreter's jumps into one, which a CPU cannot predict.
set_source_files_properties(code/interpret.c PROPERTIES COMPILE_OPTIONS
                            "$<$<C_COMPILER_ID:GNU>:-fno-crossjumping;-fno-gcse;-fno-tree-vectorize>")
target_link_libraries(tenure-jvm PRIVATE tenure_static ${ZIP_LIBRARY} ZLIB::ZLIB m)
set_target_properties(tenure-jvm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tenure-jvm)
