file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gdashmem_openshmem OBJECT ${sources})
target_include_directories(gdashmem_openshmem PRIVATE ../..)
target_link_libraries(gdashmem_openshmem PRIVATE gdashmem_headers)
# Sums and products of signed integers wrap.
target_compile_options(gdashmem_openshmem PRIVATE -fno-semantic-interposition -fwrapv)
target_sources(gdashmem PRIVATE $<TARGET_OBJECTS:gdashmem_openshmem>)
