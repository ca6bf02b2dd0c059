"""A fixed-point FFT in block floating point.

Cells hold a value plus BIAS, since viper on x86-64 cannot load a negative number. The bias is
free: it cancels in differences and rides on the constant that rounds each product.

The scale is set from the input rather than found stage by stage. No partial sum can exceed the
sum of the input's magnitudes, so the stages halve only until that sum would fit 15 bits.
"""

from array import array

import micropython
from micropython import const

from .pointers import ptr16, ptr32
from .tables import FRACTION_BITS, TABLE_BIAS, cosine, rounded, sine, zeros

BIAS = const(1 << 16)
_TABLE_BIAS = const(1 << 15)


def twiddle_table(points: int) -> array:
    """Q12 cosine and minus sine for three quarters of a turn; it serves shorter transforms too."""
    table = zeros("H", 3 * points // 2)
    quarter = points // 4
    for step in range(quarter):
        re = rounded(cosine(step, points), FRACTION_BITS - 12)
        im = rounded(-sine(step, points), FRACTION_BITS - 12)
        for turned in range(step, 3 * quarter, quarter):
            table[2 * turned] = re + TABLE_BIAS
            table[2 * turned + 1] = im + TABLE_BIAS
            re, im = im, -re
    return table


@micropython.viper
def load(
    cell: ptr32,
    value: int,
    source: ptr32,
    count: int,
    level: int,
    out: ptr32,
    before: int,
    cells: int,
    coarse: int,
) -> int:
    """Scale `count` values, less `level`, to 15 bits, after `before` zeros; pad to `cells`.

    Returns 32 * the right shift + the halvings that the transform needs. `source` may be `out` when
    `before` is 0. The magnitudes, shifted right by `coarse`, must total under 2**31. The first two
    parameters are there only to get registers.
    """
    cell = source
    end = int(source) + 4 * count
    bits = 1
    total = count
    while int(cell) ^ end:
        value = cell[0] - level
        value ^= value >> 31
        bits |= value
        total += value >> coarse
        cell = ptr32(int(cell) + 4)
    shift = -15
    while bits:
        bits >>= 1
        shift += 1
    halvings = coarse - shift - 15
    while total:
        total >>= 1
        halvings += 1
    if halvings < 0:
        halvings = 0
    cell = out
    end = int(out) + 4 * before
    while int(cell) ^ end:
        cell[0] = BIAS
        cell = ptr32(int(cell) + 4)
    end += 4 * count
    value = int(source) - int(cell)
    if shift > 0:
        level -= 1 << (shift - 1)
        while int(cell) ^ end:
            cell[0] = ((ptr32(int(cell) + value)[0] - level) >> shift) + BIAS
            cell = ptr32(int(cell) + 4)
    else:
        gain = 1 << (0 - shift)
        while int(cell) ^ end:
            cell[0] = (ptr32(int(cell) + value)[0] - level) * gain + BIAS
            cell = ptr32(int(cell) + 4)
    end = int(out) + 4 * cells
    value = BIAS
    while int(cell) ^ end:
        cell[0] = value
        cell = ptr32(int(cell) + 4)
    return 32 * shift + halvings


@micropython.viper
def transform(
    a: ptr32, re: int, data: ptr32, points: int, twiddles: ptr16, turn: int, halvings: int
) -> int:
    """In place, radix 4, into bit-reversed order. Returns the halvings made.

    `turn` is the points of the twiddle table. Magnitudes stay under 46,400, so four of them times
    a Q12 twiddle, plus the shifted bias, stay under 2**31. `a` and `re` only get registers.
    """
    made = 0
    end = int(data) + 8 * points
    span = 8 * points
    step = 4 * turn // points
    while span >> 5:
        shift = halvings - made
        if shift > 2:
            shift = 2
        made += shift
        half = (1 << shift) >> 1
        sum_offset = half + (BIAS << shift) - 4 * BIAS
        plain_offset = half + (BIAS << shift)
        product_shift = shift + 12
        product_offset = (2 * BIAS + 1) << (product_shift - 1)
        quarter = span >> 2
        first = int(data)
        last = first + quarter
        angle = 0
        cos1 = sin1 = cos2 = sin2 = cos3 = sin3 = 0
        while first ^ last:
            if angle:
                twiddle = ptr16(int(twiddles) + angle)
                cos1 = twiddle[0] - _TABLE_BIAS
                sin1 = twiddle[1] - _TABLE_BIAS
                twiddle = ptr16(int(twiddle) + angle)
                cos2 = twiddle[0] - _TABLE_BIAS
                sin2 = twiddle[1] - _TABLE_BIAS
                twiddle = ptr16(int(twiddle) + angle)
                cos3 = twiddle[0] - _TABLE_BIAS
                sin3 = twiddle[1] - _TABLE_BIAS
            a = ptr32(first)
            stop = end + first - int(data)
            while int(a) ^ stop:
                b = ptr32(int(a) + quarter)
                c = ptr32(int(b) + quarter)
                d = ptr32(int(c) + quarter)
                re = c[0]
                even_re = a[0] + re
                near_re = a[0] - re
                re = c[1]
                even_im = a[1] + re
                near_im = a[1] - re
                re = d[0]
                odd_re = b[0] + re
                far_re = b[0] - re
                re = d[1]
                odd_im = b[1] + re
                far_im = b[1] - re
                a[0] = (even_re + odd_re + sum_offset) >> shift
                a[1] = (even_im + odd_im + sum_offset) >> shift
                if angle:
                    re = even_re - odd_re
                    im = even_im - odd_im
                    b[0] = (re * cos2 - im * sin2 + product_offset) >> product_shift
                    b[1] = (re * sin2 + im * cos2 + product_offset) >> product_shift
                    re = near_re + far_im
                    im = near_im - far_re
                    c[0] = (re * cos1 - im * sin1 + product_offset) >> product_shift
                    c[1] = (re * sin1 + im * cos1 + product_offset) >> product_shift
                    re = near_re - far_im
                    im = near_im + far_re
                    d[0] = (re * cos3 - im * sin3 + product_offset) >> product_shift
                    d[1] = (re * sin3 + im * cos3 + product_offset) >> product_shift
                else:
                    re = plain_offset
                    b[0] = (even_re - odd_re + re) >> shift
                    b[1] = (even_im - odd_im + re) >> shift
                    c[0] = (near_re + far_im + re) >> shift
                    c[1] = (near_im - far_re + re) >> shift
                    d[0] = (near_re - far_im + re) >> shift
                    d[1] = (near_im + far_re + re) >> shift
                a = ptr32(int(a) + span)
            first += 8
            angle += step
        span = quarter
        step <<= 2
    if span >> 4:
        shift = 1 if halvings > made else 0
        made += shift
        plain_offset = shift + (BIAS << shift)
        sum_offset = plain_offset - 2 * BIAS
        a = data
        while int(a) ^ end:
            re = a[0]
            a[0] = (a[2] + re + sum_offset) >> shift
            a[2] = (re - a[2] + plain_offset) >> shift
            re = a[1]
            a[1] = (a[3] + re + sum_offset) >> shift
            a[3] = (re - a[3] + plain_offset) >> shift
            a = ptr32(int(a) + 16)
    return made
