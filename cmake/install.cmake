# Installs the libraries and headers, with files for find_package and pkg-config. Both find the
# prefix from their own place, so `cmake --install --prefix` works.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Tenure)
install(TARGETS tenure tenure_static EXPORT TenureTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT TenureTargets NAMESPACE Tenure:: DESTINATION ${package_dir})

write_basic_package_version_file(TenureConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/TenureConfig.cmake ${PROJECT_BINARY_DIR}/TenureConfigVersion.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tenure.pc.in tenure.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenure.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
