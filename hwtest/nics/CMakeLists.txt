# Programs for the scripts here.
gdashmem_add_program(fetcher cpu fetcher.c)
gdashmem_add_program(overwrite cpu overwrite.c)
gdashmem_add_program(doorbells cpu doorbells.c)
gdashmem_add_program(several cpu several.c)

gdashmem_find_packages(hwloc hwloc>=2.1)
if(hwloc_FOUND)
  add_executable(places places.c ${PROJECT_SOURCE_DIR}/providers/common/topology.c)
  target_link_libraries(places PRIVATE gdashmem PkgConfig::hwloc)
endif()
