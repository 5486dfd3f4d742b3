// How the special functions are built, and what the fitted polynomials need.
//
// A header for per-element kernels: it has no launch of its own.

// Only the software Double defines this. Each of its operations is dozens of instructions, so long
// functions and loops keep one copy of their code.
#ifdef FLOAT64_METHODS
#define SPECIAL_LONG FLOAT64_OUTLINED
#define SPECIAL_UNROLL _Pragma("nounroll")
#else
#define SPECIAL_LONG inline
#define SPECIAL_UNROLL _Pragma("unroll")
#endif

// For the longest functions. With a copy at each call, a family would take a minute to build.
#ifdef __METAL_VERSION__
#define SPECIAL_SHARED inline __attribute__((noinline))
#else
#define SPECIAL_SHARED static __device__ __noinline__
#endif

// The coefficients of a power series, from the constant on.
template <int N>
struct Series {
  Real terms[N];
};
