# The `package` target, which makes a Debian package of everything but the JVM. Multiarch folders,
# and the command's path to libgc.so.1, are fixed when CMake runs, so the prefix must be /usr then.
if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr" OR NOT TARGET tenure_command)
  return()
endif()

set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME tenure)
set(CPACK_PACKAGE_CONTACT "The Tenure authors" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "generational garbage collector for C and C++")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Tenure is a parallel and concurrent collector whose pauses keep to a goal.
This package has its libraries and headers, the tenure command, and a
replacement for libgc.so.1 that a program gets only under \"tenure run\" or
through LD_LIBRARY_PATH.")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS pkgconf)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Tenure Unspecified /)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/deb_documents.cmake)

# CPack's own shlibs file would offer the package as a provider of libgc.so.1.
set(control ${PROJECT_BINARY_DIR}/control)
file(WRITE ${control}/shlibs "libtenure 0 tenure (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
foreach(script postinst postrm)
  file(WRITE ${control}/${script} "#!/bin/sh\n# In place of CPack's, which runs ldconfig: the trigger does that.\nset -e\n")
endforeach()
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers ${control}/postinst ${control}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
