# The installed tree, its find_package() and pkg-config files, and the CPack archive.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/onepass)
install(TARGETS onepass_solver onepass_tool onepass_all EXPORT onepass)
install(EXPORT onepass NAMESPACE onepass:: FILE onepassTargets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/include/onepass/version.hpp
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/onepass)
install(DIRECTORY inputs examples io/sets DESTINATION ${CMAKE_INSTALL_DATADIR}/onepass
        PATTERN *.h5 EXCLUDE)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

configure_package_config_file(cmake/onepassConfig.cmake.in onepassConfig.cmake
                              INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(onepassConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/Abi.cmake ${PROJECT_BINARY_DIR}/onepassConfig.cmake
              ${PROJECT_BINARY_DIR}/onepassConfigVersion.cmake DESTINATION ${package_folder})

include(cmake/PkgConfig.cmake)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build[^/]*/")
  include(CPack)
endif()
