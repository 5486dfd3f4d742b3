// The fitted polynomials in float. tests/against_mpmath/fits.py writes this file.
//
// A header for per-element kernels: it has no launch of its own.

// (sin(x) - x) / x**3, in x**2 from 0 to 0.625.
inline Real fitted_sine(Real v) {
  return polynomial(
      v, -0.16666664f, 0.008332733f, -0.00019584625f);
}

// (cos(x) - 1) / x**2, in x**2 from 0 to 0.625.
inline Real fitted_cosine(Real v) {
  return polynomial(
      v, -0.5f, 0.04166665f, -0.0013887555f, 2.4459405e-05f);
}

// sinpi(x) / x, in x**2 from 0 to 0.25.
inline Real fitted_sin_pi(Real v) {
  return polynomial(
      v, 3.1415927f, -5.1677103f, 2.5500774f, -0.5982913f, 0.07765766f);
}

// 2 * (atanh(x) - x) / x**3, in x**2 from 0 to 0.111.
inline Real fitted_atanh_rest(Real v) {
  return polynomial(
      v, 0.6666667f, 0.39999703f, 0.28592584f, 0.21703315f, 0.23239051f);
}

// x * log(gamma(x) * sqrt(x / 2 / pi) * (e / x)**x), in 1 / x**2 from 0 to 0.01.
inline Real fitted_stirling(Real v) {
  return polynomial(
      v, 0.08333332f, -0.0027698963f);
}

// 2**x * (x - 1) * (zeta(x) - 1), in x from 0 to 8.
inline Real fitted_zeta_near(Real v) {
  return polynomial(
      v, 1.5f, 0.45865926f, 0.041818485f, -0.00033301447f, -0.00015183484f, 6.6463535e-06f,
      5.0621156e-07f, -6.7019066e-08f, 3.0171354e-09f, -5.3451004e-11f);
}

// 2**x * zeta(x, 2), in 1 / (x + 16) from 0.00893 to 0.0417.
inline Real fitted_zeta_far(Real v) {
  return polynomial(
      v - 0.025299072265625f, 1.000072f, 0.045655243f, 12.680883f, 1994.8625f, 189224.2f,
      1.0337761e+07f, 2.4783698e+08f, -1.8728983e+09f, -7.378069e+10f, 9.26316e+12f,
      3.1310708e+14f, 3.182975e+15f, 9.383289e+16f);
}

// I0(x), in x**2 from 0 to 64.
inline Real fitted_i0(Real v) {
  return polynomial(
      v, 1.0f, 0.24999996f, 0.015625022f, 0.00043402216f, 6.7823785e-06f, 6.776679e-08f,
      4.73191e-10f, 2.3387778e-12f, 1.0548993e-14f, 1.612712e-17f, 1.4828904e-19f);
}

// I1(x) / x, in x**2 from 0 to 64.
inline Real fitted_i1(Real v) {
  return polynomial(
      v, 0.5f, 0.062500045f, 0.002604145f, 5.4257758e-05f, 6.7773806e-07f, 5.6761253e-09f,
      3.2779945e-11f, 1.6846905e-13f, 2.9107176e-16f, 2.9687163e-18f);
}

// I0(x), in x**2 from 0 to 4.
inline Real fitted_i0_near(Real v) {
  return polynomial(
      v, 1.0f, 0.25000003f, 0.015624948f, 0.0004340837f, 6.7549045e-06f, 7.369224e-08f);
}

// I1(x) / x, in x**2 from 0 to 4.
inline Real fitted_i1_near(Real v) {
  return polynomial(
      v, 0.5f, 0.06249985f, 0.0026044664f, 5.404502e-05f, 7.3695827e-07f);
}

// sqrt(x) * exp(-x) * I0(x), in 1 / x from 0 to 0.125.
inline Real fitted_i0_far(Real v) {
  return polynomial(
      v, 0.3989423f, 0.04986939f, 0.027911099f, 0.033514615f, -0.011416392f, 0.38028395f);
}

// sqrt(x) * exp(-x) * I1(x), in 1 / x from 0 to 0.125.
inline Real fitted_i1_far(Real v) {
  return polynomial(
      v, 0.3989423f, -0.14960517f, -0.04659317f, -0.045773454f, 0.0062512225f, -0.44148722f);
}

// K0(x) + log(x / 2) * I0(x), in x**2 from 0 to 4.
inline Real fitted_k0(Real v) {
  return polynomial(
      v - 2.0f, -0.3036208f, 0.17024866f, 0.017944245f, 0.000631674f, 1.1431061e-05f,
      1.2673955e-07f);
}

// x * (K1(x) - log(x / 2) * I1(x)), in x**2 from 0 to 4.
inline Real fitted_k1(Real v) {
  return polynomial(
      v - 2.0f, 0.88508826f, -0.16612048f, -0.060959633f, -0.0034817783f, -8.6448046e-05f,
      -1.216703e-06f, -1.10669385e-08f);
}

// sqrt(x) * exp(x) * K0(x), in 1 / x from 0 to 0.5.
inline Real fitted_k0_far(Real v) {
  return polynomial(
      v, 1.2533141f, -0.15666133f, 0.08798806f, -0.08931728f, 0.11672615f, -0.1432045f,
      0.121785544f, -0.04886878f);
}

// sqrt(x) * exp(x) * K1(x), in 1 / x from 0 to 0.5.
inline Real fitted_k1_far(Real v) {
  return polynomial(
      v, 1.2533141f, 0.46998927f, -0.1467103f, 0.1255524f, -0.15235828f, 0.18070687f, -0.15125026f,
      0.06019963f);
}

// J0(x), in x**2 from 0 to 64.
inline Real fitted_j0(Real v) {
  return polynomial(
      v - 32.0f, 0.045829665f, 0.029071912f, -0.00063327077f, -2.4660896e-05f, 9.902758e-07f,
      -1.5123824e-08f, 1.3596298e-10f, -8.2844614e-13f, 3.690309e-15f, -1.2819851e-17f,
      3.459792e-20f);
}

// J0(x), in x**2 from 0 to 4.
inline Real fitted_j0_near(Real v) {
  return polynomial(
      v - 2.0f, 0.5591341f, -0.19249666f, 0.013178276f, -0.00038241292f, 6.1337405e-06f,
      -6.237892e-08f);
}

// J1(x) / x, in x**2 from 0 to 64.
inline Real fitted_j1(Real v) {
  return polynomial(
      v - 32.0f, -0.058143828f, 0.002533083f, 0.00014796547f, -7.922205e-06f, 1.5123726e-07f,
      -1.6315569e-09f, 1.1601323e-11f, -5.904319e-14f, 2.2689416e-16f, -6.9281557e-19f,
      1.6767143e-21f);
}

// Y0(x) - 2 / pi * log(x) * J0(x), in x**2 from 0 to 64.
inline Real fitted_y0(Real v) {
  return polynomial(
      v - 32.0f, -0.38225067f, -0.02588862f, 0.0016084927f, 4.398351e-06f, -1.0276294e-06f,
      2.003263e-08f, -2.0392056e-10f, 1.3490297e-12f, -6.3888807e-15f, 2.3330594e-17f,
      -6.551651e-20f);
}

// (Y1(x) - 2 / pi * (log(x) * J1(x) - 1 / x)) / x, in x**2 from 0 to 64.
inline Real fitted_y1(Real v) {
  return polynomial(
      v - 32.0f, 0.070759855f, -0.0076055448f, 2.2819893e-05f, 7.1738295e-06f, -1.873001e-07f,
      2.3409175e-09f, -1.8280726e-11f, 9.958842e-14f, -4.0360895e-16f, 1.2884124e-18f,
      -3.2335037e-21f);
}

// hankel(0, x).real, in 1 / x**2 from 0 to 0.0156.
inline Real fitted_p0(Real v) {
  return polynomial(
      v, 1.0f, -0.07030888f, 0.11093346f, -0.4337409f);
}

// hankel(1, x).real, in 1 / x**2 from 0 to 0.0156.
inline Real fitted_p1(Real v) {
  return polynomial(
      v, 1.0f, 0.11718336f, -0.14280106f, 0.5182175f);
}

// x * hankel(0, x).imag, in 1 / x**2 from 0 to 0.0156.
inline Real fitted_q0(Real v) {
  return polynomial(
      v, -0.12499999f, 0.07322906f, -0.22263485f, 1.2061112f);
}

// x * hankel(1, x).imag, in 1 / x**2 from 0 to 0.0156.
inline Real fitted_q1(Real v) {
  return polynomial(
      v, 0.375f, -0.10252423f, 0.2725302f, -1.4065871f);
}

// e1(x) + log(x), in x from 0 to 1.
inline Real fitted_e1(Real v) {
  return polynomial(
      v - 0.5f, -0.13337359f, 0.7869387f, -0.18040803f, 0.038366135f, -0.007006334f, 0.0011095866f,
      -0.0001520909f);
}

// x * exp(x) * e1(x), in 1 / x from 0.25 to 1.
inline Real fitted_e1_middle(Real v) {
  return polynomial(
      v - 0.625f, 0.68398076f, -0.28536007f, 0.17462392f, -0.12766738f, 0.10423069f, -0.09156869f,
      0.07857292f, -0.07327403f, 0.12272281f, -0.13410729f);
}

// x * exp(x) * e1(x), in 1 / x from 0 to 0.25.
inline Real fitted_e1_far(Real v) {
  return polynomial(
      v, 1.0f, -0.99999356f, 1.9990726f, -5.946529f, 22.358902f, -88.743904f, 306.35098f,
      -775.58325f, 1211.983f, -857.28595f);
}

// (ei(x) - log(x / ei_zero())) / (x - ei_zero()), in x from 0 to 6.
inline Real fitted_ei(Real v) {
  return polynomial(
      v, 1.1014081f, 0.27223083f, 0.05968206f, 0.011062463f, 0.0017731959f, 0.00022461107f,
      4.2122545e-05f, -2.6606886e-06f, 2.173088e-06f, -3.6594832e-07f, 5.700126e-08f,
      -4.3864277e-09f, 1.9809045e-10f);
}

// x * exp(-x) * ei(x), in 1 / x from 0.0625 to 0.167.
inline Real fitted_ei_middle(Real v) {
  return polynomial(
      v - 0.11456298828125f, 1.1597441f, 2.0480785f, 7.0266705f, -27.797438f, -507.88782f,
      1926.058f, 27427.47f, -258043.75f, -716921.2f, 1.6285554e+07f);
}

// x * exp(-x) * ei(x), in 1 / x from 0.025 to 0.0625.
inline Real fitted_ei_outer(Real v) {
  return polynomial(
      v, 0.9999511f, 1.0072058f, 1.5753334f, 18.59608f, -166.96008f, 1360.3889f);
}

// x * exp(-x) * ei(x), in 1 / x from 0 to 0.025.
inline Real fitted_ei_far(Real v) {
  return polynomial(
      v, 1.0f, 0.99999285f, 2.0022278f, 5.7616386f, 33.957962f);
}

// polylog(2, 1 - exp(-x)) / x + x / 4, in x**2 from 0 to 0.5.
inline Real fitted_spence(Real v) {
  return polynomial(
      v, 1.0f, 0.027777124f, -0.00027427444f);
}

// A of K(1 - p) = A(p) - log(p) B(p), for p from 0 to 1.
inline Real fitted_ellipk(Real v) {
  return polynomial(
      v, 1.3862944f, 0.09676404f, 0.038013894f, 0.03785497f, 0.01186906f);
}

// B of K(1 - p) = A(p) - log(p) B(p), for p from 0 to 1.
inline Real fitted_ellipk_log(Real v) {
  return polynomial(
      v, 0.5f, 0.12496839f, 0.06793587f, 0.030183252f, 0.003444685f);
}

// z / u, where u - log(1 + u) = z^2 / 2.
inline Series<14> gamma_density_series() {
  return Series<14>{{
      1.0f, -0.33333334f, 0.083333336f, -0.014814815f, 0.0011574074f, 0.00035273368f,
      -0.00017875514f, 3.9192633e-05f, -2.1854485e-06f, -1.8540622e-06f, 8.2967114e-07f,
      -1.7665953e-07f, 6.7078534e-09f, 1.026181e-08f}};
}
