// Stands in for <metal_stdlib> and for the headers that MLX puts before every custom kernel.
//
// Kernels are compiled as C++ for OpenCL, which like Metal has address spaces that work with
// classes, a native half, float literals, masked shifts, and no function pointers or exceptions.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#include "interface.h"

#include "types.h"

#include "math.h"
#include "threads.h"

using namespace metal;

#include "mlx_utils.h"

#define device __global
#define constant __constant
#define threadgroup __local
#define thread __private
#define METAL_FUNC inline

// Reserved in OpenCL, yet ordinary names in Metal.
#define global global_
#define local local_
#define generic generic_
#define pipe pipe_
#define read_only read_only_
#define write_only write_only_
#define read_write read_write_
