# Gives Tenure::tenure (shared) and Tenure::tenure_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/TenureTargets.cmake)
