/* Floating point. A slot holds a number's bits, so taking them changes nothing. */
#include "vm/vm.h"

#include <math.h>

NATIVE_FUNCTION(same_bits) { return args[0]; }
BIND_NATIVE(Float, floatToRawIntBits, same_bits)
BIND_NATIVE(Float, intBitsToFloat, same_bits)
BIND_NATIVE(Double, doubleToRawLongBits, same_bits)
BIND_NATIVE(Double, longBitsToDouble, same_bits)

#define FROM_LIBM(name) \
    NATIVE(StrictMath, name) { return of_double(name(args[0].real)); }
FROM_LIBM(sin)
FROM_LIBM(cos)
FROM_LIBM(tan)
FROM_LIBM(asin)
FROM_LIBM(acos)
FROM_LIBM(atan)
FROM_LIBM(sinh)
FROM_LIBM(cosh)
FROM_LIBM(tanh)
FROM_LIBM(log)
FROM_LIBM(log10)
FROM_LIBM(log1p)
FROM_LIBM(expm1)
FROM_LIBM(sqrt)

NATIVE(StrictMath, atan2) { return of_double(atan2(args[0].real, args[2].real)); }
NATIVE(StrictMath, IEEEremainder) { return of_double(remainder(args[0].real, args[2].real)); }

/* These stand in for Math's own methods of doubles, as HotSpot's intrinsics do. Interpreted, they
 * take twenty times as long. */
NATIVE(Math, exp) { return of_double(exp(args[0].real)); }
NATIVE(Math, fma) { return of_double(fma(args[0].real, args[2].real, args[4].real)); }
BIND_NATIVE(Math, sqrt, StrictMath_sqrt)

/* C has 1 for these cases, and Java NaN. */
NATIVE(Math, pow) {
    double base = args[0].real, exponent = args[2].real;
    return of_double(fabs(base) == 1 && !isfinite(exponent) ? NAN : pow(base, exponent));
}
