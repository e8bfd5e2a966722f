pkg_check_modules(libgc REQUIRED IMPORTED_TARGET bdw-gc)

add_executable(subject subject.c)
tenure_own_code(subject)
target_link_libraries(subject tenure_static)

add_executable(client client.c)
tenure_own_code(client)
target_link_libraries(client PkgConfig::libgc)
add_dependencies(client gc)

add_test(NAME check_inspection
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.py ${PROJECT_BINARY_DIR} $<$<TARGET_EXISTS:tenure-jvm>:${TENURE_JAVA_HOME}>)
