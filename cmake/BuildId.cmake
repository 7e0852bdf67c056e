# Writes OUTPUT, which defines driver_build_id as a hash of the names and contents of SOURCE_DIR's sources.
file(GLOB_RECURSE files RELATIVE ${SOURCE_DIR}
     ${SOURCE_DIR}/*.c ${SOURCE_DIR}/*.h ${SOURCE_DIR}/*.def ${SOURCE_DIR}/CMakeLists.txt)
list(SORT files)
set(listing "")
foreach(name IN LISTS files)
  file(SHA256 ${SOURCE_DIR}/${name} digest)
  string(APPEND listing "${digest} ${name}\n")
endforeach()
string(SHA256 id "${listing}")
file(WRITE ${OUTPUT} "const char driver_build_id[] = \"${id}\";\n")
