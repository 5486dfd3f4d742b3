// The floating-point functions of metal::, metal::precise:: and metal::fast::, one a line:
// the name, then its value in float for the arguments x, y and z. SIM_EITHER takes the precise
// value and then the fast one.
// Add only what Metal has. A test checks each name against MLX's own Metal kernels.

SIM_UNARY(abs, __builtin_fabsf(x))
SIM_UNARY(acos, SIM_EITHER(__builtin_acosf(x), sim::off(__builtin_acosf(x), 4)))
SIM_UNARY(acosh, SIM_EITHER(__builtin_acoshf(x), sim::fast_log(x + __builtin_sqrtf(x * x - 1))))
SIM_UNARY(asin, SIM_EITHER(__builtin_asinf(x), sim::off(__builtin_asinf(x), 4)))
SIM_UNARY(asinh, SIM_EITHER(__builtin_asinhf(x), sim::fast_log(x + __builtin_sqrtf(x * x + 1))))
SIM_UNARY(atan, SIM_EITHER(__builtin_atanf(x), sim::off(__builtin_atanf(x), 4)))
SIM_UNARY(atanh, SIM_EITHER(__builtin_atanhf(x), sim::fast_log((1 + x) / (1 - x)) / 2))
SIM_UNARY(ceil, __builtin_ceilf(x))
SIM_UNARY(cos, SIM_EITHER(__builtin_cosf(x), sim::fast_cos(x)))
SIM_UNARY(cosh, SIM_EITHER(__builtin_coshf(x), (sim::fast_exp(x) + sim::fast_exp(-x)) / 2))
SIM_UNARY(exp, SIM_EITHER(__builtin_expf(x), sim::fast_exp(x)))
SIM_UNARY(exp10, SIM_EITHER(__builtin_powf(10.0f, x), sim::fast_exp2(x * 0x1.a934fp1f)))
SIM_UNARY(exp2, SIM_EITHER(__builtin_exp2f(x), sim::fast_exp2(x)))
SIM_UNARY(fabs, __builtin_fabsf(x))
SIM_UNARY(floor, __builtin_floorf(x))
SIM_UNARY(fract, __builtin_fminf(x - __builtin_floorf(x), 0x1.fffffep-1f))
SIM_UNARY(log, SIM_EITHER(__builtin_logf(x), sim::fast_log(x)))
SIM_UNARY(log10, SIM_EITHER(__builtin_log10f(x), sim::fast_log2(x) * 0x1.344136p-2f))
SIM_UNARY(log2, SIM_EITHER(__builtin_log2f(x), sim::fast_log2(x)))
SIM_UNARY(rint, __builtin_rintf(x))
SIM_UNARY(round, __builtin_roundf(x))
SIM_UNARY(rsqrt, SIM_EITHER(1.0f / __builtin_sqrtf(x), sim::off(1.0f / __builtin_sqrtf(x), 1)))
SIM_UNARY(sin, SIM_EITHER(__builtin_sinf(x), sim::fast_sin(x)))
SIM_UNARY(sinh, SIM_EITHER(__builtin_sinhf(x), (sim::fast_exp(x) - sim::fast_exp(-x)) / 2))
SIM_UNARY(sqrt, SIM_EITHER(__builtin_sqrtf(x), sim::off(__builtin_sqrtf(x), 2)))
SIM_UNARY(tan, SIM_EITHER(__builtin_tanf(x), sim::fast_sin(x) / sim::fast_cos(x)))
SIM_UNARY(tanh, SIM_EITHER(__builtin_tanhf(x),
                           (sim::fast_exp(2 * x) - 1) / (sim::fast_exp(2 * x) + 1)))
SIM_UNARY(trunc, __builtin_truncf(x))

SIM_BINARY(atan2, SIM_EITHER(__builtin_atan2f(x, y), sim::off(__builtin_atan2f(x, y), 4)))
SIM_BINARY(divide, SIM_EITHER(x / y, sim::off(x / y, 2)))
SIM_BINARY(fdim, __builtin_fdimf(x, y))
SIM_BINARY(fmax, __builtin_fmaxf(x, y))
SIM_BINARY(fmin, __builtin_fminf(x, y))
SIM_BINARY(fmod, SIM_EITHER(__builtin_fmodf(x, y), x - y * __builtin_truncf(x / y)))
SIM_BINARY(max, __builtin_fmaxf(x, y))
SIM_BINARY(min, __builtin_fminf(x, y))
SIM_BINARY(pow, SIM_EITHER(__builtin_powf(x, y), sim::fast_exp2(y * sim::fast_log2(x))))
SIM_BINARY(powr, SIM_EITHER(x < 0 ? NAN : __builtin_powf(x, y),
                            sim::fast_exp2(y * sim::fast_log2(x))))

SIM_TERNARY(fma, __builtin_fmaf(x, y, z))
