# Sets `result` to a C array of the file's bytes, and a 0.
function(array_of file variable result)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  set(${result} "static _Alignas(8) const unsigned char ${variable}[] = {${bytes}0};\n" PARENT_SCOPE)
endfunction()
