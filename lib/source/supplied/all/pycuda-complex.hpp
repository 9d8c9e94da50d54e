// pycuda::complex, with the interface of std::complex. It is zl's own, for kernels that were written for PyCUDA.
#pragma once
#include "zl-base.cuh"

extern "C++" {
namespace pycuda {

template <class Real> struct complex {
    typedef Real value_type;
    Real _M_re, _M_im; // Kernels use PyCUDA's names for them.

    ZL_MEMBER constexpr complex(Real re = 0, Real im = 0) : _M_re(re), _M_im(im) {}
    template <class Other> ZL_MEMBER constexpr complex(const complex<Other> &z) : _M_re(z._M_re), _M_im(z._M_im) {}
    ZL_MEMBER constexpr Real real() const { return _M_re; }
    ZL_MEMBER constexpr Real imag() const { return _M_im; }
    ZL_MEMBER void real(Real re) { _M_re = re; }
    ZL_MEMBER void imag(Real im) { _M_im = im; }
    template <class Other> ZL_MEMBER complex &operator+=(const Other &z) { return *this = *this + z; }
    template <class Other> ZL_MEMBER complex &operator-=(const Other &z) { return *this = *this - z; }
    template <class Other> ZL_MEMBER complex &operator*=(const Other &z) { return *this = *this * z; }
    template <class Other> ZL_MEMBER complex &operator/=(const Other &z) { return *this = *this / z; }
};

#define ZL_OF_COMPLEX template <class Real> ZL_MEMBER
#define ZL_SCALAR typename zl_cuda::same<Real>::type
ZL_OF_COMPLEX Real real(complex<Real> z) { return z._M_re; }
ZL_OF_COMPLEX Real imag(complex<Real> z) { return z._M_im; }
ZL_OF_COMPLEX Real norm(complex<Real> z) { return z._M_re * z._M_re + z._M_im * z._M_im; }
ZL_OF_COMPLEX Real abs(complex<Real> z) { return ::hypot(z._M_re, z._M_im); }
ZL_OF_COMPLEX Real arg(complex<Real> z) { return ::atan2(z._M_im, z._M_re); }
ZL_OF_COMPLEX complex<Real> conj(complex<Real> z) { return {z._M_re, -z._M_im}; }
ZL_OF_COMPLEX complex<Real> polar(Real size, ZL_SCALAR angle = 0) { return {size * ::cos(angle), size * ::sin(angle)}; }

ZL_OF_COMPLEX complex<Real> operator+(complex<Real> z) { return z; }
ZL_OF_COMPLEX complex<Real> operator-(complex<Real> z) { return {-z._M_re, -z._M_im}; }
ZL_OF_COMPLEX complex<Real> operator+(complex<Real> z, complex<Real> w) { return {z._M_re + w._M_re, z._M_im + w._M_im}; }
ZL_OF_COMPLEX complex<Real> operator-(complex<Real> z, complex<Real> w) { return {z._M_re - w._M_re, z._M_im - w._M_im}; }
ZL_OF_COMPLEX complex<Real> operator*(complex<Real> z, complex<Real> w) {
    return {z._M_re * w._M_re - z._M_im * w._M_im, z._M_re * w._M_im + z._M_im * w._M_re};
}
ZL_OF_COMPLEX complex<Real> operator+(complex<Real> z, ZL_SCALAR x) { return {z._M_re + x, z._M_im}; }
ZL_OF_COMPLEX complex<Real> operator-(complex<Real> z, ZL_SCALAR x) { return {z._M_re - x, z._M_im}; }
ZL_OF_COMPLEX complex<Real> operator*(complex<Real> z, ZL_SCALAR x) { return {z._M_re * x, z._M_im * x}; }
ZL_OF_COMPLEX complex<Real> operator/(complex<Real> z, ZL_SCALAR x) { return {z._M_re / x, z._M_im / x}; }
// Smith's method, in which no square overflows.
ZL_OF_COMPLEX complex<Real> operator/(complex<Real> z, complex<Real> w) {
    if (w._M_im == 0) return z / w._M_re;
    if (::fabs(w._M_re) < ::fabs(w._M_im)) z = {z._M_im, -z._M_re}, w = {w._M_im, -w._M_re};
    const Real ratio = w._M_im / w._M_re;
    return z * complex<Real>(1, -ratio) / (w._M_re + w._M_im * ratio);
}
ZL_OF_COMPLEX complex<Real> operator+(ZL_SCALAR x, complex<Real> z) { return z + x; }
ZL_OF_COMPLEX complex<Real> operator-(ZL_SCALAR x, complex<Real> z) { return -z + x; }
ZL_OF_COMPLEX complex<Real> operator*(ZL_SCALAR x, complex<Real> z) { return z * x; }
ZL_OF_COMPLEX complex<Real> operator/(ZL_SCALAR x, complex<Real> z) { return complex<Real>(x) / z; }
ZL_OF_COMPLEX bool operator==(complex<Real> z, complex<Real> w) { return z._M_re == w._M_re && z._M_im == w._M_im; }
ZL_OF_COMPLEX bool operator==(complex<Real> z, ZL_SCALAR x) { return z == complex<Real>(x); }
ZL_OF_COMPLEX bool operator==(ZL_SCALAR x, complex<Real> z) { return z == complex<Real>(x); }
ZL_OF_COMPLEX bool operator!=(complex<Real> z, complex<Real> w) { return !(z == w); }
ZL_OF_COMPLEX bool operator!=(complex<Real> z, ZL_SCALAR x) { return !(z == x); }
ZL_OF_COMPLEX bool operator!=(ZL_SCALAR x, complex<Real> z) { return !(z == x); }
#define ZL_MIXED(op)                                                                                         \
    template <int = 0> ZL_MEMBER complex<double> operator op(complex<float> z, complex<double> w) { return complex<double>(z) op w; } \
    template <int = 0> ZL_MEMBER complex<double> operator op(complex<double> z, complex<float> w) { return z op complex<double>(w); }
ZL_MIXED(+) ZL_MIXED(-) ZL_MIXED(*) ZL_MIXED(/)

ZL_OF_COMPLEX complex<Real> exp(complex<Real> z) { return z._M_im == 0 ? ::exp(z._M_re) : polar(::exp(z._M_re), z._M_im); }
ZL_OF_COMPLEX complex<Real> log(complex<Real> z) { return {::log(abs(z)), arg(z)}; }
ZL_OF_COMPLEX complex<Real> log10(complex<Real> z) { return log(z) * Real(0.43429448190325182765); }
ZL_OF_COMPLEX complex<Real> sqrt(complex<Real> z) {
    if (z == 0) return {0, z._M_im};
    const Real large = ::sqrt(abs(z) / 2 + ::fabs(z._M_re) / 2), small = ::fabs(z._M_im) / (2 * large);
    return {z._M_re < 0 ? small : large, ::copysign(z._M_re < 0 ? large : small, z._M_im)};
}
ZL_OF_COMPLEX complex<Real> pow(complex<Real> z, complex<Real> w) { return w == 0 ? 1 : z == 0 ? 0 : exp(w * log(z)); }
ZL_OF_COMPLEX complex<Real> pow(ZL_SCALAR x, complex<Real> w) { return pow(complex<Real>(x), w); }
ZL_OF_COMPLEX complex<Real> pow(complex<Real> z, float x) { return pow(z, complex<Real>(x)); }
ZL_OF_COMPLEX complex<Real> pow(complex<Real> z, double x) { return pow(z, complex<Real>(x)); }
ZL_OF_COMPLEX complex<Real> pow(complex<Real> z, int power) {
    complex<Real> product = 1;
    for (int rest = power; rest; rest /= 2, z *= z)
        if (rest % 2) product *= z;
    return power < 0 ? 1 / product : product;
}
ZL_OF_COMPLEX complex<Real> sinh(complex<Real> z) { return {::sinh(z._M_re) * ::cos(z._M_im), ::cosh(z._M_re) * ::sin(z._M_im)}; }
ZL_OF_COMPLEX complex<Real> cosh(complex<Real> z) { return {::cosh(z._M_re) * ::cos(z._M_im), ::sinh(z._M_re) * ::sin(z._M_im)}; }
ZL_OF_COMPLEX complex<Real> tanh(complex<Real> z) {
    const Real of_real = ::tanh(z._M_re), of_imaginary = ::tan(z._M_im);
    return complex<Real>(of_real, of_imaginary) / complex<Real>(1, of_real * of_imaginary);
}
ZL_OF_COMPLEX complex<Real> swap_parts(complex<Real> z) { return {z._M_im, z._M_re}; }
ZL_OF_COMPLEX complex<Real> sin(complex<Real> z) { return swap_parts(sinh(swap_parts(z))); }
ZL_OF_COMPLEX complex<Real> cos(complex<Real> z) { return conj(cosh(swap_parts(z))); }
ZL_OF_COMPLEX complex<Real> tan(complex<Real> z) { return swap_parts(tanh(swap_parts(z))); }

} // namespace pycuda
}
