# cmake -DOUTPUT=file.c -DSEED=text "-DFILES=a;b" -P Stamp.cmake writes a hash of the files as zli_build_stamp.
set(stamp "${SEED}")
foreach(file IN LISTS FILES)
  file(SHA1 "${file}" hash)
  string(SHA1 stamp "${stamp}${hash}")
endforeach()
file(WRITE "${OUTPUT}" "const char zli_build_stamp[] = \"${stamp}\";\n")
