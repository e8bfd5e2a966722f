# Each of programs/ must print on tenure-jvm what it prints on `java`. Those in checks/ serve check.sh.
file(GLOB programs CONFIGURE_DEPENDS programs/*.java)
file(GLOB others CONFIGURE_DEPENDS support/*.java checks/*.java ${PROJECT_SOURCE_DIR}/bench/java/*.java)
list(FILTER others EXCLUDE REGEX "bench/java/(Queue|Threads).java") # names that the programs use
set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
add_custom_command(
  OUTPUT classes.stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${TENURE_JAVA_HOME}/bin/javac -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -d ${classes} ${programs} ${others}
  COMMAND ${CMAKE_COMMAND} -E touch classes.stamp
  DEPENDS ${programs} ${others}
  COMMENT "Compiling the JVM's test programs"
  VERBATIM)
add_custom_target(jvm_programs ALL DEPENDS classes.stamp)
add_dependencies(jvm_programs tenure-jvm)

set(places $<TARGET_FILE:tenure-jvm> ${TENURE_JAVA_HOME} ${classes})
foreach(source ${programs})
  get_filename_component(program ${source} NAME_WE)
  add_test(NAME jvm_${program} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare.sh ${places} ${source})
endforeach()

foreach(check flat_memory frame_allocation costly_code jar command_line workload)
  add_test(NAME jvm_${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${places} ${check}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 600)
