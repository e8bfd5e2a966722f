# The programs behind `make soak` and `make soak-large`, and short runs of them.
add_executable(soak soak.c footprint.c watchdog.c)
add_executable(soak_large large.c)
foreach(program soak soak_large)
  tenure_own_code(${program})
  target_link_libraries(${program} test_support)
endforeach()

add_test(NAME soak COMMAND soak --seed 1 --seconds 3 --steps 20000)
add_test(NAME soak_large COMMAND soak_large 64)
add_test(NAME soak_watchdog COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_watchdog.sh $<TARGET_FILE:soak>)
set_tests_properties(soak soak_large soak_watchdog PROPERTIES TIMEOUT 600)
