# Each executable NAME.sh or NAME.py here is the test cli_NAME, unless NAME ends in _support. It runs
# at the top of the source tree, and is given the build folder, where the command is bin/tenure.
file(GLOB scripts CONFIGURE_DEPENDS *.sh *.py)
list(FILTER scripts EXCLUDE REGEX "_support\\.[a-z]+$")
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME cli_${name} COMMAND ${script} ${PROJECT_BINARY_DIR}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(cli_${name} PROPERTIES TIMEOUT 600)
endforeach()

# Each NAME.c is a program for them to run, as tests/cli/NAME.
file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(cli_${name} ${source})
  tenure_own_code(cli_${name})
  target_link_libraries(cli_${name} tenure)
  set_target_properties(cli_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
