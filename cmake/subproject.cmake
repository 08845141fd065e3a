# For a project that adds this one with FetchContent or add_subdirectory: the targets that
# find_package would give it. A program needs the plug-ins to start, so it depends on them.
add_library(gdashmem_with_plugins INTERFACE)
target_link_libraries(gdashmem_with_plugins INTERFACE gdashmem)
get_property(plugins GLOBAL PROPERTY GDASHMEM_PLUGINS)
add_dependencies(gdashmem_with_plugins ${plugins})

add_library(gdashmem::gdashmem ALIAS gdashmem_with_plugins)
add_library(roc::rocshmem ALIAS gdashmem_with_plugins)
add_executable(gdashmem::run ALIAS gdashmem-run)
