#!/usr/bin/env python3
"""Write golden vectors for conversions and reductions (see README.md).

Expected values come from numpy and ml_dtypes. Each is compared with a second
model in exact arithmetic, and any disagreement stops the script.
"""

import argparse
import functools
import itertools
import math
import operator
import random
import zlib
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np


def require(ok, *what):
    if not ok:
        raise SystemExit(f"the two models disagree: {what}")


class Format:
    """A floating-point format. Codes are bit patterns held in Python ints."""

    def __init__(self, name, dtype, ebits, mbits, has_inf=True):
        self.name, self.dtype, self.mbits = name, dtype, mbits
        self.bits = 1 + ebits + mbits
        self.uint = np.dtype(f"u{self.bits // 8}")
        self.bias = (1 << (ebits - 1)) - 1
        self.sign = 1 << (self.bits - 1)
        top = ((1 << ebits) - 1) << mbits
        self.inf = top if has_inf else None
        self.max = top - 1 if has_inf else self.sign - 2
        self.nan = top | 1 << (mbits - 1) if has_inf else self.sign - 1
        self.one = self.bias << mbits
        self.fp8 = self.bits == 8

    def hex(self, code):
        return f"{int(code):0{self.bits // 4}x}"

    # Library model.

    def array(self, codes):
        return np.array(codes, self.uint).view(self.dtype)

    def cast(self, x, sat=False, keep_inf=False):
        """Codes for the array x. ml_dtypes rounds float64 twice, so it never gets one."""
        require(x.dtype == np.float32 or self.bits >= 32, "float64 source", self.name)
        if sat:
            limit = self.array([self.max]).astype(x.dtype)[0]
            clipped = np.clip(x, -limit, limit)
            x = np.where(np.isinf(x), x, clipped) if keep_inf else clipped
        y = x.astype(self.dtype)
        return np.where(np.isnan(y), self.uint.type(self.nan), y.view(self.uint))

    # Exact model: finite non-zero values are Fractions; zeros, infinities and NaN are floats.

    def magnitude(self, code):
        e, m = code >> self.mbits, code & ((1 << self.mbits) - 1)
        if e:
            m += 1 << self.mbits
        return m * Fraction(2) ** (max(e, 1) - self.bias - self.mbits)

    def decode(self, code):
        s, c = (-1 if code & self.sign else 1), code & (self.sign - 1)
        if c > self.max:
            return s * math.inf if c == self.inf else math.nan
        return s * self.magnitude(c) if c else s * 0.0

    def encode(self, v, sat=False, keep_inf=False):
        if is_nan(v):
            return self.nan
        s = self.sign if is_negative(v) else 0
        if v == 0:
            return s
        if is_inf(v):
            code, sat = self.max + 1, sat and not keep_inf
        else:
            a = abs(Fraction(v))
            e = a.numerator.bit_length() - a.denominator.bit_length()
            e = max(e - (a < Fraction(2) ** e), 1 - self.bias)
            steps = round(a / Fraction(2) ** (e - self.mbits))  # ties go to even
            code = ((e + self.bias - 1) << self.mbits) + steps
        if code <= self.max:
            return s | code
        if sat:
            return s | self.max
        return self.nan if self.inf is None else s | self.inf


F64 = Format("f64", np.float64, 11, 52)
F32 = Format("f32", np.float32, 8, 23)
BF16 = Format("bf16", ml_dtypes.bfloat16, 8, 7)
F16 = Format("f16", np.float16, 5, 10)
E4M3 = Format("e4m3", ml_dtypes.float8_e4m3fn, 4, 3, has_inf=False)
E5M2 = Format("e5m2", ml_dtypes.float8_e5m2, 5, 2)
NARROW = (BF16, F16, E4M3, E5M2)


def is_nan(v):
    return isinstance(v, float) and math.isnan(v)


def is_inf(v):
    return isinstance(v, float) and math.isinf(v)


def is_negative(v):
    return math.copysign(1, v) < 0 if isinstance(v, float) else v < 0


def exact_sum(values):
    total = sum(v for v in values if isinstance(v, Fraction))
    special = [v for v in values if isinstance(v, float)]
    if any(v != 0 for v in special):
        return sum(special)
    return total or (-0.0 if all(v == 0 and is_negative(v) for v in values) else 0.0)


def exact_fold(acc, values):
    total = values[0]
    for v in values[1:]:
        total = acc.decode(acc.encode(exact_sum([total, v])))
    return total


def library_fold(x):
    total = x[:1]
    for i in range(1, len(x)):  # numpy.sum would add pairwise
        total = total + x[i : i + 1]
    return total


def library_round_once(f, v):
    """Round the exact value v with the library; rounding to odd first keeps it single."""
    wide = F64 if f.bits >= 32 else F32
    code = wide.encode(v, sat=f is not F64, keep_inf=True)
    if f is not F64 and isinstance(v, Fraction) and wide.decode(code) != v and not code & 1:
        code += 1 if abs(wide.decode(code)) < abs(v) else -1
    if f is F64 and code & (F64.sign - 1) <= F64.max:
        code = int(np.array([float(v)]).view(np.uint64)[0])
    return f.cast(wide.array([code]), f.fp8, f.inf is not None)[0]


def reduce_case(f, codes, group):
    """Return acc, sum, nosat, tree, exact, min, max."""
    acc = F64 if f is F64 else F32
    mode = (f.fp8, f.inf is not None)
    starts = range(0, len(codes), group)

    x = f.array(codes).astype(acc.dtype)
    values = [f.decode(c) for c in codes]
    flat = library_fold(x)
    tree = library_fold(np.concatenate([library_fold(x[i : i + group]) for i in starts]))
    low, high = x.min(keepdims=True), x.max(keepdims=True)
    zero_signs = np.signbit(x[x == 0])  # numpy leaves the sign of a zero result open
    if low[0] == 0:
        low[0] = -0.0 if zero_signs.any() else 0.0
    if high[0] == 0:
        high[0] = -0.0 if zero_signs.all() else 0.0
    total = exact_sum(values)
    got = [
        int(c)
        for c in (
            acc.cast(flat)[0],
            f.cast(flat, *mode)[0],
            f.cast(flat)[0],
            f.cast(tree, *mode)[0],
            library_round_once(f, total),
            f.cast(low)[0],
            f.cast(high)[0],
        )
    ]

    flat = exact_fold(acc, values)
    tree = exact_fold(acc, [exact_fold(acc, values[i : i + group]) for i in starts])
    if any(map(is_nan, values)):
        ordered = [math.nan]
    else:
        ordered = sorted(values, key=lambda v: (v, not is_negative(v)))
    want = [
        acc.encode(flat),
        f.encode(flat, *mode),
        f.encode(flat),
        f.encode(tree, *mode),
        f.encode(total, *mode),
        f.encode(ordered[0]),
        f.encode(ordered[-1]),
    ]
    require(got == want, f.name, codes, got, want)
    if f is E4M3 and len(codes) <= 73:
        require(got[1] == got[3] == got[4], "E4M3 sum is not exact", codes)
    return [acc.hex(got[0])] + [f.hex(c) for c in got[1:]]


def nan_codes(f):
    return sorted({f.nan, f.nan | f.sign, (f.inf or f.max) + 1, 2 * f.sign - 1})


def edge_codes(f):
    normal = 1 << f.mbits
    edge = [0, 1, normal - 1, normal, f.one, f.max] + ([] if f.inf is None else [f.inf])
    return edge + [c | f.sign for c in edge] + nan_codes(f)


def float_cases(f, rng):
    neg, normal, one, big = f.sign, 1 << f.mbits, f.one, f.max
    nans, edge = nan_codes(f), edge_codes(f)

    def near(v):
        return f.encode(Fraction(v), sat=True)

    def signed(limit):
        return rng.randrange(limit) | rng.choice((0, neg))

    def shuffled(codes):
        return rng.sample(codes, len(codes))

    for c in edge:
        yield "single", [c]
    for pair in itertools.product(edge, repeat=2):
        yield "pair", list(pair)
    for nan, at in itertools.product(nans, range(8)):
        yield "nan", [nan if i == at else signed(one) for i in range(8)]
    for zeros in itertools.product((0, neg), repeat=3):
        yield "zero", list(zeros)
    yield "zero", [neg] * 72
    yield "zero", shuffled([neg] * 71 + [0])
    if f.inf is not None:
        for trio in itertools.product((f.inf, f.inf | neg, big, big | neg), repeat=3):
            yield "inf", list(trio)
    half = near(f.magnitude(big) - f.magnitude(big - 1)) - normal  # half a step at the top
    for s in (0, neg):
        for c in (half - 1, half, half + 1):
            yield "overflow", [big | s, c | s]
        yield "overflow", [big | s, half | s, 1 | (s ^ neg)]
        yield "overflow", [big | s] * 72
    for codes in sorted(set(itertools.permutations([big, big, big | neg, big | neg]))):
        yield "overflow", list(codes) + [one]
    for codes in itertools.permutations([big, big | neg, 1]):
        yield "cancel", list(codes)
    for n in (36, 73, 74, 288):
        yield "cancel", [big] * n + [1] + [big | neg] * n
    for n in (576, 257, 72):
        yield "stall", [near(0.5)] * n
    for _ in range(20):
        base = rng.randrange((f.mbits + 3) * normal, big - normal)
        tie = near((f.magnitude(base + 1) - f.magnitude(base)) / 2)
        s = rng.choice((0, neg))
        for tail in ([], [1], [1 | neg]):
            yield "tie", [base | s, tie | s] + tail
    for n in (2, 3, 8, 9) * 10:
        yield "subnormal", [signed(2 * normal) for _ in range(n)]
        yield "bits", [rng.getrandbits(f.bits) for _ in range(n)]
        yield "finite", [signed(big + 1) for _ in range(n)]
        yield "negative", [signed(big + 1) | neg for _ in range(n)]
        part = [signed(big + 1) for _ in range(n)]
        yield "cancel", shuffled(part + [c ^ neg for c in part] + [signed(one)])
    for n in [8] * 60 + [72] * 20 + [576] * 2:
        scale, mean = rng.lognormvariate(0, 1) * (0.25 if f.fp8 else 1e-3), rng.gauss(0, 0.3)
        yield "gradient", [near(scale * rng.gauss(mean, 1)) for _ in range(n)]


def pick_group(n, rng):
    return {72: 8, 576: 72}.get(n) or rng.randint(min(n, 2), max(min(n, 2), n // 2))


def reduce_lines(f, rng):
    for tag, codes in float_cases(f, rng):
        group = pick_group(len(codes), rng)
        yield [
            tag,
            f"{len(codes):x}",
            f"{group:x}",
            *reduce_case(f, codes, group),
            *map(f.hex, codes),
        ]


def exact_multiply(f, acc, a, b):
    if isinstance(a, float) or isinstance(b, float):  # a zero, an infinity or a NaN decides
        a, b = (v if isinstance(v, float) else math.copysign(1, v) for v in (a, b))
        return a * b
    largest = acc.magnitude(acc.max)
    if f.fp8 and largest in (abs(a), abs(b)):
        return largest if a * b > 0 else -largest
    return acc.decode(acc.encode(a * b, sat=f.fp8))


def library_multiply(f, a, b):
    product, largest = a * b, np.finfo(a.dtype).max
    ordinary = np.isfinite([a, b]).all() and a[0] and b[0]
    if f.fp8 and ordinary and (np.isinf(product[0]) or largest in np.abs([a, b])):
        return np.copysign(largest, product)
    return product


def product_case(f, codes, group):
    """Return acc, prod, nosat, tree."""
    acc = F64 if f is F64 else F32
    mode = (f.fp8, f.inf is not None)

    def columns(multiply, values, to_acc, to_element):
        fold = functools.partial(functools.reduce, multiply)
        flat = fold(values)
        tree = fold([fold(values[i : i + group]) for i in range(0, len(values), group)])
        return [to_acc(flat), to_element(flat, *mode), to_element(flat), to_element(tree, *mode)]

    x = list(f.array(codes).astype(acc.dtype)[:, None])
    got = [int(c[0]) for c in columns(functools.partial(library_multiply, f), x, acc.cast, f.cast)]
    values = [f.decode(c) for c in codes]
    want = columns(functools.partial(exact_multiply, f, acc), values, acc.encode, f.encode)
    require(got == want, f.name, "product", codes, got, want)
    return [acc.hex(got[0])] + [f.hex(c) for c in got[1:]]


def product_cases(f, rng):
    edge = edge_codes(f)
    yield from ([c] for c in edge)
    yield from map(list, itertools.product(edge, repeat=2))
    yield from map(list, itertools.permutations([f.max, f.max | f.sign, 1, f.one + 1]))
    for code, tail in itertools.product((f.max, 1), edge):  # past either end of the accumulator
        yield [code] * 18 + [tail]
    yield [f.max] * 36 + [1] * 36
    yield [1] * 36 + [f.max] * 36
    for n in (2, 3, 8, 9) * 10 + (72,) * 4:
        yield [rng.getrandbits(f.bits) for _ in range(n)]
        factors = [rng.choice((1, -1)) * rng.lognormvariate(0, 0.4) for _ in range(n)]
        yield [f.encode(Fraction(v)) for v in factors]


def product_lines(f, rng):
    for codes in product_cases(f, rng):
        group = pick_group(len(codes), rng)
        yield [f"{len(codes):x}", f"{group:x}", *product_case(f, codes, group), *map(f.hex, codes)]


class Integer:
    """An integer type. Values are Python ints."""

    def __init__(self, name):
        self.name, self.bits = name, int(name[1:])
        self.dtype = np.dtype(f"{name[0]}{self.bits // 8}")
        self.low, self.high = int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)
        self.edge = (0, 1, -1 if self.low else self.high // 2 + 1, self.high, self.low or 2)

    def hex(self, values):
        return [f"{int(v) % (1 << self.bits):0{self.bits // 4}x}" for v in values]

    def draw(self, n, rng):
        return [rng.randrange(self.low, self.high + 1) for _ in range(n)]


INTEGERS = [Integer(name) for name in ("i32", "i64", "i8", "u8", "u32", "u64", "i16", "u16")]


def integer_lines(t, rng):
    cases = [("pair", p) for p in itertools.product(t.edge, repeat=2)]
    cases += [("bits", t.draw(n, rng)) for n in (1, 2, 3, 8, 9) * 8 + (72,) * 4]
    for tag, values in cases:
        x = np.array(values, t.dtype)
        got = t.hex([x.sum(dtype=x.dtype), x.min(), x.max()])
        require(got == t.hex([sum(values), min(values), max(values)]), values)
        shape = [f"{len(values):x}", f"{pick_group(len(values), rng):x}"]
        yield [tag, *shape, *got[:1] * 5, *got[1:], *t.hex(values)]


def operator_cases(t, rng):
    yield from itertools.product(t.edge, repeat=2)
    yield from ([v] * n for v in t.edge for n in (1, 72))
    for n in (1, 2, 3, 8, 9) * 3 + (72,):
        single_bits = [rng.choice((0, 1, 1, 1)) << rng.randrange(t.bits - 1) for _ in range(n)]
        yield t.draw(n, rng)
        yield [v | 1 for v in t.draw(n, rng)]
        yield single_bits
        yield [t.high - v for v in single_bits]


def operator_lines(t, rng):
    ufuncs = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
    ufuncs += (np.logical_and, np.logical_or, np.logical_xor)
    for values in operator_cases(t, rng):
        x, n = np.array(values, t.dtype), len(values)
        total = x.astype(object).sum()
        got = [x.prod(dtype=x.dtype), abs(total) // n * (-1 if total < 0 else 1)]
        got += [ufunc.reduce(x) for ufunc in ufuncs]
        want = [math.prod(values), math.trunc(Fraction(sum(values), n))]
        want += [
            functools.reduce(op, operands)
            for operands in (values, [v != 0 for v in values])
            for op in (operator.and_, operator.or_, operator.xor)
        ]
        require(t.hex(got) == t.hex(want), t.name, values)
        yield [f"{n:x}", f"{pick_group(n, rng):x}", *t.hex(got), *t.hex(values)]


def decode_lines(f):
    for code, got in enumerate(F32.cast(f.array(range(256)).astype(np.float32))):
        require(got == F32.encode(f.decode(code)), f.name, code)
        yield [f.hex(code), F32.hex(got)]


def round_lines(f, rng):
    normal = 1 << f.mbits
    codes = set(range(f.max + 1))
    if not f.fp8:
        codes = set(range(128)) | {f.max}
        for start in range(0, f.max, normal):
            codes |= {start, start + normal - 1}
            codes |= {start + rng.randrange(normal) for _ in range(1 if f is BF16 else 16)}
    inputs = {0x007FFFFF, 0x00800000, F32.max, F32.inf, F32.inf + 1, F32.nan, 0x7FFFFFFF}
    for c in codes:
        for v in (f.magnitude(c), (f.magnitude(c) + f.magnitude(c + 1)) / 2):
            at = F32.encode(v)
            inputs |= {max(at - 1, 0), at, at + 1}
    inputs = sorted(inputs) + sorted(c | F32.sign for c in inputs)
    x = F32.array(inputs)
    for code, plain, sat in zip(inputs, f.cast(x), f.cast(x, sat=True), strict=True):
        v = F32.decode(code)
        require((plain, sat) == (f.encode(v), f.encode(v, sat=True)), f.name, hex(code))
        yield [F32.hex(code), f.hex(plain), f.hex(sat)]


def crc(f, codes):
    return f"{zlib.crc32(codes.astype(f.uint.newbyteorder('<')).tobytes()):08x}"


def sweep_lines(f):
    # Midpoints of these formats are exact in float64, so the search below does not round.
    mid = np.array([float((f.magnitude(c) + f.magnitude(c + 1)) / 2) for c in range(f.max + 1)])
    low = (np.arange(2048, dtype=np.uint32)[:, None] << 12 | np.uint32([0, 1, 0xFFF])).ravel()
    for block in range(512):
        x = (low | np.uint32(block << 23)).view(np.float32)
        a, s = np.abs(x.astype(np.float64)), f.sign if block >= 256 else 0
        below, above = np.searchsorted(mid, a, "left"), np.searchsorted(mid, a, "right")
        code = np.where(below % 2 == 0, below, above)
        line = [f"{block:03x}"]
        for sat in (False, True):
            over = f.encode(-math.inf if s else math.inf, sat)
            want = np.where(np.isnan(a), f.nan, np.where(code > f.max, over, code | s))
            got = f.cast(x, sat)
            require((got == want).all(), f.name, "sweep", block)
            line.append(crc(f, got))
        yield line


def pair_lines(f):
    y = f.array(range(256)).astype(np.float32)
    values = [f.decode(c) for c in range(256)]
    mode = (True, f.inf is not None)
    for a in range(256):
        x = np.full(256, y[a])
        zeros, sx, sy = (x == 0) & (y == 0), np.signbit(x), np.signbit(y)
        got = [
            f.cast(x + y, *mode),
            f.cast(x + y),
            np.where(zeros, (sx | sy) * f.sign, f.cast(np.minimum(x, y))),
            np.where(zeros, (sx & sy) * f.sign, f.cast(np.maximum(x, y))),
        ]
        for b in range(256):
            pair = [values[a], values[b]]
            total = exact_sum(pair)
            if any(map(is_nan, pair)):
                pair = [math.nan]
            pair.sort(key=lambda v: (v, not is_negative(v)))
            want = [f.encode(total, *mode), f.encode(total), f.encode(pair[0]), f.encode(pair[-1])]
            require([g[b] for g in got] == want, f.name, a, b)
        yield [f.hex(a), *(crc(f, g) for g in got)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1, help="seed of the sampled cases")
    parser.add_argument("--out", type=Path, required=True, help="directory to write into")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    rng = random.Random(args.seed)
    np.seterr(all="ignore")

    def write(name, columns, lines):
        body = [" ".join(line) for line in lines]
        (args.out / f"{name}.txt").write_text("\n".join([f"# {columns}", *body, ""]))
        print(f"{name}.txt: {len(body)} cases")

    for f in (E4M3, E5M2):
        write(f"decode_{f.name}", "code f32", decode_lines(f))
        write(f"pairs_{f.name}", "a crc_sum crc_nosat crc_min crc_max", pair_lines(f))
    for f in NARROW:
        write(f"round_{f.name}", "f32 nosat sat", round_lines(f, rng))
        write(f"sweep_{f.name}", "block crc_nosat crc_sat", sweep_lines(f))
    columns = "tag n g acc sum nosat tree exact min max x[0] .. x[n-1]"
    for f in (F32, *NARROW, F64):
        write(f"reduce_{f.name}", columns, reduce_lines(f, rng))
    for t in INTEGERS:
        write(f"reduce_{t.name}", columns, integer_lines(t, rng))
    for f in (F32, *NARROW, F64):
        write(f"product_{f.name}", "n g acc prod nosat tree x[0] .. x[n-1]", product_lines(f, rng))
    columns = "n g prod avg band bor bxor land lor lxor x[0] .. x[n-1]"
    for t in INTEGERS:
        write(f"operators_{t.name}", columns, operator_lines(t, rng))


if __name__ == "__main__":
    main()
