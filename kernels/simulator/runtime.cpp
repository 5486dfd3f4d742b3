// Runs a compiled kernel's threads as fibers, and checks each memory access that they make.
//
// One threadgroup runs at a time, and in it one SIMD group at a time. A thread runs until it
// ends or reaches a barrier or a simd_* call. Not reentrant: the caller holds a lock.
// It includes no header, so that it builds where no C library headers are installed.

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long;

extern "C" int dladdr(const void* address, void* info);

// Saves the callee-saved registers on this stack, and resumes the one that `to` points into.
extern "C" void sim_switch(void** from, void* to) asm("sim_switch");
#if defined(__x86_64__)
asm(R"(.text
sim_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
)");
constexpr int FRAME_WORDS = 8, RESUME_WORD = 6;
#elif defined(__aarch64__)
asm(R"(.text
.p2align 2
sim_switch:
  sub sp, sp, #160
  stp x29, x30, [sp]
  stp x19, x20, [sp, #16]
  stp x21, x22, [sp, #32]
  stp x23, x24, [sp, #48]
  stp x25, x26, [sp, #64]
  stp x27, x28, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x29, x30, [sp]
  ldp x19, x20, [sp, #16]
  ldp x21, x22, [sp, #32]
  ldp x23, x24, [sp, #48]
  ldp x25, x26, [sp, #64]
  ldp x27, x28, [sp, #80]
  ldp d8, d9, [sp, #96]
  ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  add sp, sp, #160
  ret
)");
constexpr int FRAME_WORDS = 20, RESUME_WORD = 1;
#else
#error "the Metal simulator runs on x86-64 and arm64"
#endif

#include "include/interface.h"

using namespace sim;

namespace {

constexpr u32 MAX_THREADS = 1024, WIDTH = 32, MAX_SHARED_VARIABLES = 256;
constexpr u64 STACK_BYTES = (128 << 10) + 320;  // No power of two, or all stacks share cache sets.
constexpr u64 STACK_RESERVE = 8 << 10;          // For the calls that report an overflow.
constexpr u64 SHARED_LIMIT = 32 << 10, SHARED_GAP = 4 << 10;
constexpr u64 PATIENCE = 1 << 28;  // Accesses by one thread before it counts as stuck.
constexpr u8 JUNK = 0xcd;

// These three mirror runner.py.
enum Order { FORWARD, REVERSE, SHUFFLED };
enum Fault {
  NONE, WILD_READ, WILD_WRITE, SKIPPED_BARRIER, DIVERGENT_SIMD, TOO_MUCH_SHARED,
  BAD_DIVISION, BAD_SUBSCRIPT, STUCK, STACK_OVERFLOW
};
struct Report {
  u64 address;
  u32 thread[3];
};

enum State { READY, AT_SIMD, AT_BARRIER, DONE };
struct Fiber {
  Attributes attributes;
  void* stack_pointer;
  State state;
  int line;
  Lane offered;
};

Entry entry;
const Buffer* buffers;
u32 buffer_count;
// As much of the kernel's library as its reads have reached. It is remembered because dladdr
// searches every loaded library, and there is one for each kernel.
u64 own_library, own_library_bytes;
Order order;
u64 random_state;

Fiber fibers[MAX_THREADS];
alignas(64) u8 stacks[MAX_THREADS][STACK_BYTES];
Fiber* self;
u64 own_stack, accesses;
void* scheduler;
Exchange exchange;

alignas(64) u8 shared_memory[SHARED_LIMIT + (MAX_SHARED_VARIABLES + 1) * (SHARED_GAP + 64)];
Buffer shared[MAX_SHARED_VARIABLES];  // By declaration. The address is 0 until it is reached.
u32 shared_count;
u64 shared_bytes, shared_end;

Fault fault;
Report* report;

void pause(State why) {
  self->state = why;
  sim_switch(&self->stack_pointer, scheduler);
}

void blame(const Fiber& fiber, Fault why) {
  fault = why;
  for (int d = 0; d < 3; d++) report->thread[d] = fiber.attributes.thread_position_in_grid[d];
}

// Abandons the running fiber for good.
void fail(Fault why, u64 address = 0) {
  blame(*self, why);
  report->address = address;
  pause(DONE);
}

inline bool holds(const Buffer& buffer, u64 address, u64 size) {
  return address - buffer.address < buffer.size && address + size <= buffer.address + buffer.size;
}

// Where the library that holds `address` starts, or 0 if none does.
u64 library_start(u64 address) {
  void* info[4];
  return dladdr((void*)address, info) ? (u64)info[1] : 0;
}

__attribute__((noinline)) void check_stray(u64 address, bool write) {
  // A kernel's own constant tables lie in its library.
  const u64 start = write ? 0 : library_start(address);
  if (!start || start != library_start((u64)entry))
    return fail(write ? WILD_WRITE : WILD_READ, address);
  own_library = start, own_library_bytes = address + 1 - start;
}

inline void check(u64 address, u64 size, bool write) {
  if (++accesses > PATIENCE) fail(STUCK);
  if ((u64)__builtin_frame_address(0) < own_stack + STACK_RESERVE) fail(STACK_OVERFLOW);
  if (address - own_stack < STACK_BYTES) return;
  for (u32 i = 0; i < shared_count; i++)
    if (holds(shared[i], address, size)) return;
  for (u32 i = 0; i < buffer_count; i++)
    if (holds(buffers[i], address, size) && (!write || buffers[i].writable)) return;
  if (!write && address - (u64)&exchange < sizeof exchange) return;
  if (!write && address - (u64)self < sizeof(Attributes)) return;
  if (!write && address - (u64)buffers < buffer_count * sizeof(Buffer)) return;
  if (!write && address - own_library < own_library_bytes) return;
  check_stray(address, write);
}

// Visits 0 to n - 1 in the launch's order. A shuffle steps by a stride that is coprime to n.
struct Walk {
  u64 n, at, stride;

  explicit Walk(u64 n) : n(n), at(order == FORWARD ? n - 1 : 0), stride(order == FORWARD ? 1 : n - 1) {
    if (order != SHUFFLED) return;
    random_state = random_state * 6364136223846793005ul + 1442695040888963407ul;
    at = (random_state >> 20) % n;
    stride = (random_state >> 40) % n;
    while (!coprime(stride, n)) stride++;
  }

  u64 next() {
    at += stride;
    while (at >= n) at -= n;
    return at;
  }

  static bool coprime(u64 a, u64 b) { return b ? coprime(b, a % b) : a == 1; }
};

void fiber_main() {
  entry(buffers, &self->attributes);
  pause(DONE);
}

// Runs one SIMD group until each lane has ended or reached a threadgroup barrier.
void run_simdgroup(Fiber* lanes, u32 n) {
  const Walk start(n);
  do {
    Walk walk = start;
    for (u32 i = 0; i < n; i++) {
      self = &lanes[walk.next()];
      if (self->state != READY) continue;
      own_stack = (u64)stacks[self - fibers];
      accesses = 0;
      sim_switch(&scheduler, self->stack_pointer);
      if (fault) return;
    }
    exchange.active = 0;
    for (u32 i = 0; i < WIDTH; i++) {
      if (i >= n || lanes[i].state != AT_SIMD) {
        __builtin_memset(&exchange.lanes[i], JUNK, sizeof(Lane));
        continue;
      }
      exchange.active |= 1u << i;
      exchange.lanes[i] = lanes[i].offered;
      lanes[i].state = READY;
      if (lanes[i].line != lanes[__builtin_ctz(exchange.active)].line)
        return blame(lanes[i], DIVERGENT_SIMD);
    }
  } while (exchange.active);
}

// Places the threads of the group that `group` describes. Returns how many there are.
u32 start_fibers(Attributes group) {
  const u32* size = group.threads_per_threadgroup;
  const u32 n = size[0] * size[1] * size[2];
  u32* position = group.thread_position_in_threadgroup;
  for (u32 i = 0; i < n; i++) {
    Attributes& own = fibers[i].attributes = group;
    own.thread_index_in_threadgroup = i;
    for (int d = 0; d < 3; d++) own.thread_position_in_grid[d] += position[d];
    for (int d = 0; d < 3 && ++position[d] == size[d]; d++) position[d] = 0;

    void** frame = (void**)(stacks[i] + STACK_BYTES) - FRAME_WORDS;
    frame[RESUME_WORD] = (void*)fiber_main;
    fibers[i].stack_pointer = frame;
    fibers[i].state = READY;
  }
  return n;
}

void run_threadgroup(const Attributes& group) {
  const u32 n = start_fibers(group), simdgroups = (n + WIDTH - 1) / WIDTH;
  for (u32 i = 0; i < shared_count; i++)
    if (shared[i].size) __builtin_memset((void*)shared[i].address, JUNK, shared[i].size);
  while (true) {
    Walk walk(simdgroups);
    for (u32 s = 0; s < simdgroups; s++) {
      const u32 first = WIDTH * walk.next();
      run_simdgroup(fibers + first, n - first < WIDTH ? n - first : WIDTH);
      if (fault) return;
    }
    const Fiber* ended = nullptr;
    bool waiting = false;
    for (u32 i = 0; i < n; i++) {
      if (fibers[i].state == DONE) {
        ended = &fibers[i];
      } else {
        waiting = true;
        fibers[i].state = READY;
      }
    }
    if (!waiting) return;
    if (ended) return blame(*ended, SKIPPED_BARRIER);
  }
}

// While it lives, the processor takes subnormal floats for zero, as Apple's GPUs do.
class Flushing {
#if defined(__x86_64__)
  static constexpr u64 FLAGS = 1 << 15 | 1 << 6;  // For results, and for operands.
  static u64 mode() { return __builtin_ia32_stmxcsr(); }
  static void set(u64 mode) { __builtin_ia32_ldmxcsr(mode); }
#else
  static constexpr u64 FLAGS = 1 << 24;
  static u64 mode() { return __builtin_arm_rsr64("fpcr"); }
  static void set(u64 mode) { __builtin_arm_wsr64("fpcr", mode); }
#endif
  const u64 before = mode();

 public:
  Flushing() { set(before | FLAGS); }
  ~Flushing() { set(before); }
};

}  // namespace

extern "C" {

int sim_dispatch(Entry kernel, const Buffer* bound, u32 bound_count, const u32* grid,
                 const u32* threadgroup, Order chosen, Report* findings) {
  entry = kernel, buffers = bound, buffer_count = bound_count, order = chosen, report = findings;
  fault = NONE, random_state = 1, shared_count = 0, shared_bytes = 0, shared_end = SHARED_GAP;
  own_library_bytes = 0;
  __builtin_memset(shared, 0, sizeof shared);

  const Flushing flushing;
  Attributes group = {};
  u64 groups = 1;
  for (int d = 0; d < 3; d++) {
    const u32 full = threadgroup[d] < grid[d] ? threadgroup[d] : grid[d];
    group.threads_per_grid[d] = grid[d];
    group.dispatch_threads_per_threadgroup[d] = full;
    groups *= group.threadgroups_per_grid[d] = (grid[d] + full - 1) / full;
  }
  Walk walk(groups);
  for (u64 g = 0; g < groups && !fault; g++) {
    u64 rest = walk.next();
    for (int d = 0; d < 3; d++) {
      const u32 full = group.dispatch_threads_per_threadgroup[d];
      const u32 id = rest % group.threadgroups_per_grid[d], left = grid[d] - id * full;
      rest /= group.threadgroups_per_grid[d];
      group.threadgroup_position_in_grid[d] = id;
      group.thread_position_in_grid[d] = id * full;
      group.threads_per_threadgroup[d] = left < full ? left : full;  // Metal cuts edge groups short.
    }
    run_threadgroup(group);
  }
  return fault;
}

void sim_barrier() { pause(AT_BARRIER); }

u32 sim_lane() { return self->attributes.thread_index_in_threadgroup % WIDTH; }

const Exchange* sim_offer(u64 low, u64 high, int line) {
  self->offered = {low, high};
  self->line = line;
  pause(AT_SIMD);
  return &exchange;
}

u64 sim_shared(u32 declaration, u64 size) {
  if (declaration >= MAX_SHARED_VARIABLES) fail(TOO_MUCH_SHARED);
  Buffer& variable = shared[declaration];
  if (!variable.address) {
    if ((shared_bytes += size) > SHARED_LIMIT) fail(TOO_MUCH_SHARED);
    const u64 address = (u64)shared_memory + shared_end;
    variable = {address, size, address, true};
    __builtin_memset((void*)variable.address, JUNK, size);
    shared_end += (size + SHARED_GAP + 63) / 64 * 64;
    if (declaration >= shared_count) shared_count = declaration + 1;
  }
  return variable.address;
}

float sim_frexp(float x, int* exponent) { return __builtin_frexpf(x, exponent); }

// The compiler calls these before each load and store of a kernel (-fsanitize-coverage).
#define CHECK_ACCESSES(size)                                                   \
  void __sanitizer_cov_load##size(u64 address) { check(address, size, false); } \
  void __sanitizer_cov_store##size(u64 address) { check(address, size, true); }
CHECK_ACCESSES(1) CHECK_ACCESSES(2) CHECK_ACCESSES(4) CHECK_ACCESSES(8) CHECK_ACCESSES(16)

// And these on arithmetic that would trap on a CPU (-fsanitize). Other overflow wraps, as on a GPU.
void __ubsan_handle_divrem_overflow_minimal() { fail(BAD_DIVISION); }
void __ubsan_handle_out_of_bounds_minimal() { fail(BAD_SUBSCRIPT); }
void __ubsan_handle_add_overflow_minimal() {}
void __ubsan_handle_sub_overflow_minimal() {}
void __ubsan_handle_mul_overflow_minimal() {}
void __ubsan_handle_negate_overflow_minimal() {}

}  // extern "C"
