add_library(smelt_cache STATIC blobs.c db.c eviction.c jobs.c key.c schema.c snapshot.c store.c trace.c)
target_link_libraries(smelt_cache PUBLIC smelt_proto smelt::sqlite PRIVATE smelt::zstd Threads::Threads)
