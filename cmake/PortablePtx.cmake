# cmake -DIN=FILE -DOUT=FILE -P PortablePtx.cmake: declares PTX to be for driver 525 and Pascal, for which CUDA 13
# no longer compiles. The test `portable_ptx` assembles the result with that driver's compiler.
file(READ ${IN} text)
string(REGEX REPLACE "\n\\.version [0-9.]+" "\n.version 8.0" text "${text}")
string(REGEX REPLACE "\n\\.target sm_[0-9]+" "\n.target sm_60" text "${text}")
string(REGEX REPLACE "\\.pragma \"used_bytes_mask [^\"]*\";" "" text "${text}") # This is only a hint.
file(WRITE ${OUT} "${text}")
