# What `cmake --install` installs, and the Debian package of it that scripts/package makes.
include(GNUInstallDirs)

# Made along with the program, so that building that one target is enough to install.
set(extras ${PROJECT_BINARY_DIR}/extras)
file(MAKE_DIRECTORY ${extras})
file(CREATE_LINK weft ${extras}/kubectl-weft SYMBOLIC)
foreach(shell bash zsh fish)
  add_custom_command(TARGET weft POST_BUILD BYPRODUCTS ${extras}/weft.${shell} VERBATIM
    COMMAND $<TARGET_FILE:weft> completion ${shell} > ${extras}/weft.${shell})
endforeach()

install(TARGETS weft)
install(FILES ${extras}/kubectl-weft TYPE BIN)
install(PROGRAMS ${CMAKE_CURRENT_LIST_DIR}/kubectl_complete-weft TYPE BIN)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)

install(FILES ${extras}/weft.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME weft)
install(FILES ${extras}/weft.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
# Debian's zsh reads site-functions under /usr/local alone, and the prefix is known only on install.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES "(^|/)usr$" AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()]])
install(FILES ${extras}/weft.zsh DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}" RENAME _weft)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The weft maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Kubernetes scheduler extender for GPUs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Puts pods on the best-wired GPUs, with gangs, quotas and sharing. This is the
service, the node agent and the command line, which is also a kubectl plugin.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "kubectl | kubernetes-client")
# Whatever the builder's umask.
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
