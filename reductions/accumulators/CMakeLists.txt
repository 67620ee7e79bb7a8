# Headers alone, which the layers above compile.
onepass_share(${CMAKE_CURRENT_SOURCE_DIR})
