# Run by CPack on the staged files: adds the documents, with the names, compression and permissions
# that Debian asks for.
set(source ${CMAKE_CURRENT_LIST_DIR}/..)
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(documents ${share}/doc/tenure)

file(COPY ${source}/README.md ${source}/docs DESTINATION ${documents})
file(COPY_FILE ${source}/LICENSE ${documents}/copyright)
file(COPY_FILE ${source}/CHANGELOG.md ${documents}/changelog)
execute_process(COMMAND gzip -9n ${documents}/changelog ${share}/man/man1/tenure.1
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
