cmake_minimum_required(VERSION 3.21)

file(STRINGS include/tenure.h version REGEX "^#define TN_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/tenure.h)
project(Tenure VERSION ${version} DESCRIPTION "A generational garbage collector for C" LANGUAGES C)

option(TENURE_BUILD_TESTS "Build the tests and examples; they need cmocka and a C++ compiler" OFF)
option(TENURE_BUILD_JVM "Build tenure-jvm, if there is a JDK 17" ${PROJECT_IS_TOP_LEVEL})
option(TENURE_WERROR "Treat warnings in Tenure's own code as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)

set(TENURE_WARNINGS -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Wformat=2
    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
    $<$<BOOL:${TENURE_WERROR}>:-Werror>)

# clang's loop strength reduction can leave only addresses outside an array in registers, where a scan
# of the stack would not know them. Unlike gcc's, it cannot be turned off from the header.
set(TENURE_KEEP_ADDRESSES
    "$<$<OR:$<COMPILE_LANG_AND_ID:C,Clang>,$<COMPILE_LANG_AND_ID:CXX,Clang>>:SHELL:-mllvm -disable-lsr>")

# With link-time optimisation it runs in the linker, which refuses this option otherwise.
set(optimised_at_link "$<BOOL:$<TARGET_PROPERTY:INTERPROCEDURAL_OPTIMIZATION>>,\
$<BOOL:$<TARGET_PROPERTY:INTERPROCEDURAL_OPTIMIZATION_$<UPPER_CASE:$<CONFIG>>>>")
set(TENURE_KEEP_ADDRESSES_AT_LINK "$<$<AND:$<OR:${optimised_at_link}>,\
$<OR:$<LINK_LANG_AND_ID:C,Clang>,$<LINK_LANG_AND_ID:CXX,Clang>>>:LINKER:-plugin-opt=-disable-lsr>")

# Settings for any of the project's own targets.
function(tenure_own_code target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF
                        CXX_STANDARD 17 CXX_EXTENSIONS OFF)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE ${TENURE_WARNINGS})
endfunction()

# Exports from a shared library only what a version script lists.
function(tenure_exports target script)
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/${script})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/${script})
endfunction()

add_library(tenure_objects OBJECT src/tenure.c src/runtime.c src/exports.c)
tenure_own_code(tenure_objects)
target_include_directories(tenure_objects PRIVATE include src)
set_target_properties(tenure_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)
# A project that fetches Tenure and names no build type should still get a fast collector.
target_compile_options(tenure_objects PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)

# C++ exceptions pass through it. Link-time optimisation would drop the handlers around its calls.
target_compile_options(tenure_objects PRIVATE -fexceptions)

add_library(tenure SHARED $<TARGET_OBJECTS:tenure_objects>)
add_library(tenure_static STATIC $<TARGET_OBJECTS:tenure_objects>)
set_target_properties(tenure PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
tenure_exports(tenure src/exports.map)
foreach(library tenure tenure_static)
  add_library(Tenure::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tenure)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_options(${library} INTERFACE ${TENURE_KEEP_ADDRESSES})
  target_link_options(${library} INTERFACE ${TENURE_KEEP_ADDRESSES_AT_LINK})
  target_link_libraries(${library} PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# libgc.so.1, in a folder of its own, so that only LD_LIBRARY_PATH selects it.
add_library(gc SHARED src/libgc.c)
tenure_own_code(gc)
target_include_directories(gc PRIVATE include src)
target_compile_options(gc PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_link_libraries(gc PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
tenure_exports(gc src/libgc/exports.map)
# Variables must stay interposable, since an executable may have its own copies.
target_link_options(gc PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete LINKER:-z,now
                    LINKER:--undefined=_end)
set_target_properties(gc PROPERTIES SOVERSION 1 C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tenure)

include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS gc LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tenure NAMELINK_SKIP)
  add_subdirectory(cli)
  include(cmake/deb.cmake)
  add_custom_target(vendor COMMAND ${PROJECT_SOURCE_DIR}/tools/vendor ${PROJECT_BINARY_DIR}/vendor VERBATIM)
else()
  set_target_properties(gc PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(TENURE_BUILD_JVM)
  add_subdirectory(jvm)
endif()

if(TENURE_BUILD_TESTS)
  enable_language(CXX)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
