// It stands where CUDA does in the other round trips.
kernel void step_counter(global uint *counter) {
    *counter = cuda_step(*counter);
}
