# The library leaves the compiler to whoever links it, so that tests can put a fake one in its place.
add_library(smelt_server STATIC
  call.c diff.c inline_artifact.c jobs.c log.c methods_admin.c methods_blob.c methods_job.c methods_list.c
  methods_pass.c pool.c process.c recorder.c rpc.c run.c server.c settings.c translate.c)
target_link_libraries(smelt_server PUBLIC smelt_cache smelt::uv nng::nng Threads::Threads)

add_executable(smeltd main.c)
target_link_libraries(smeltd PRIVATE smelt_server smelt_compiler)
