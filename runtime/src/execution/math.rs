//! `Math`'s elementary functions. `StrictMath` keeps the JDK's own code.
//!
//! Invariant: a result is within 1 ulp and semi-monotonic, and depends neither on the execution tier nor on the host's
//! C library. The interpreter and compiled code both call these functions.

macro_rules! unary {
    ($($name:ident = $function:path;)*) => { $(
        pub extern "C" fn $name(x: f64) -> f64 {
            $function(x)
        }
    )* };
}

unary! {
    sin = pxfm::f_sin;
    cos = pxfm::f_cos;
    exp = pxfm::f_exp;
    log = pxfm::f_log;
}

pub extern "C" fn tan(angle: f64) -> f64 {
    /// From 2^20 on, `f_tan` of pxfm 0.2.6 is off by over 100 ulps near some poles. FDLIBM's port is slower, but in bounds.
    const MAX_PXFM_ANGLE: f64 = 65536.0;
    if angle.abs() < MAX_PXFM_ANGLE { pxfm::f_tan(angle) } else { libm::tan(angle) }
}

pub extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        base * base
    } else if exponent == 0.0 {
        // IEEE 754 returns NaN if `base` is a signaling NaN.
        1.0
    } else if !exponent.is_finite() && base.abs() == 1.0 {
        // IEEE 754 returns 1.
        f64::NAN
    } else {
        pxfm::f_pow(base, exponent)
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_2;

    use super::*;

    const SAMPLE_COUNT: usize = 100_000;

    /// Both values are within 1 ulp of the exact result, and one is nearly always the nearest `double`.
    fn is_adjacent(actual: f64, reference: f64) -> bool {
        actual.is_nan() && reference.is_nan() || actual.to_bits().abs_diff(reference.to_bits()) <= 1
    }

    fn generate_argument(random: &mut fastrand::Rng) -> f64 {
        const SPECIAL: [f64; 9] = [0.0, 0.5, 1.0, 3.0, 5e-324, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];
        let magnitude = match random.u8(..6) {
            0 => f64::from_bits(random.u64(..)),
            1 => SPECIAL[random.usize(..SPECIAL.len())],
            2 => random.f64() * 750.0,
            3 => 1.0 + (random.f64() - 0.5) / (1u64 << random.u32(..53)) as f64,
            // The zeros and poles of the trigonometric functions, where argument reduction cancels most bits.
            _ => (random.u64(..) >> random.u32(..64)) as f64 * FRAC_PI_2,
        };
        if random.bool() { magnitude } else { -magnitude }
    }

    #[test]
    fn each_function_is_within_one_ulp_of_fdlibm() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..SAMPLE_COUNT {
            let (x, y) = (generate_argument(&mut random), generate_argument(&mut random));
            let is_pow_undefined = x.abs() == 1.0 && !y.is_finite();
            for (name, actual, reference) in [
                ("sin", sin(x), libm::sin(x)),
                ("cos", cos(x), libm::cos(x)),
                ("tan", tan(x), libm::tan(x)),
                ("exp", exp(x), libm::exp(x)),
                ("log", log(x), libm::log(x)),
                ("pow", pow(x, y), if is_pow_undefined { f64::NAN } else { libm::pow(x, y) }),
            ] {
                assert!(is_adjacent(actual, reference), "{name}({x:e}, {y:e}) is {actual:e}, expected {reference:e}");
            }
        }
    }

    #[test]
    fn exp_log_and_pow_are_semi_monotonic() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..SAMPLE_COUNT {
            let [x, y] = [(); 2].map(|()| generate_argument(&mut random).abs());
            if x.is_finite() && y.is_finite() {
                let next = x.next_up();
                assert!(exp(x) <= exp(next) && log(x) <= log(next) && pow(x, y) <= pow(next, y), "{x:e}, {y:e}");
            }
        }
    }

    #[test]
    fn integer_powers_are_exact() {
        for (base, exponent) in (-40i64..=40).flat_map(|base| (0..53).map(move |exponent| (base, exponent))) {
            if let Some(expected) = base.checked_pow(exponent).filter(|power| power.unsigned_abs() <= 1 << 53) {
                assert_eq!(pow(base as f64, exponent.into()), expected as f64, "{base}^{exponent}");
            }
        }
    }

    #[test]
    fn powers_have_the_special_cases_of_java() {
        let signaling_nan = f64::from_bits(0x7ff0_0000_0000_0001);
        let undefined =
            [(1.0, f64::NAN), (-1.0, f64::NAN), (1.0, f64::INFINITY), (-1.0, f64::NEG_INFINITY), (-8.0, 0.5)];
        assert!(undefined.into_iter().all(|(base, exponent)| pow(base, exponent).is_nan()));
        assert_eq!([pow(f64::NAN, 0.0), pow(signaling_nan, 0.0), pow(signaling_nan, -0.0)], [1.0; 3]);
    }
}
