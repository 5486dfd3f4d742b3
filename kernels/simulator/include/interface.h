// What a compiled kernel and runtime.cpp share.
#pragma once

namespace sim {

struct Buffer {
  unsigned long address, size;  // The bytes that a kernel may touch.
  unsigned long first;          // Element 0, which negative strides put above `address`.
  unsigned long writable;
};

// A thread's place in the launch, under Metal's names. launcher.py derives the other attributes.
struct Attributes {
  unsigned thread_position_in_grid[3], thread_position_in_threadgroup[3];
  unsigned threadgroup_position_in_grid[3], threadgroups_per_grid[3], threads_per_grid[3];
  unsigned threads_per_threadgroup[3], dispatch_threads_per_threadgroup[3];
  unsigned thread_index_in_threadgroup;
};

struct Lane {
  unsigned long low, high;
};

// What the lanes of a SIMD group brought to the current simd_* call.
struct Exchange {
  Lane lanes[32];
  unsigned active;
};

#ifndef __OPENCL_CPP_VERSION__
using Entry = void (*)(const Buffer*, const Attributes*);
#endif

}  // namespace sim

extern "C" {
void sim_barrier();
unsigned sim_lane();
// Waits for the other lanes. The caller's line tells one simd_* call from another.
const sim::Exchange* sim_offer(unsigned long low, unsigned long high, int line);
// The address of a threadgroup variable.
unsigned long sim_shared(unsigned declaration, unsigned long size);
}
