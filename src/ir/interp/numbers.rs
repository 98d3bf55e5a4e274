//! Between numbers and text, exactly as `runtime/number.c` and `runtime/text.c` do it.

/// The shortest digits that read back the same, laid out as Python's `repr` does.
pub fn float_text(value: f64) -> String {
    if !value.is_finite() {
        return fixed_text(value, 0);
    }
    let (digits, exponent) = shortest_digits(value.abs());
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match exponent {
        -4..0 => format!("{sign}0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
        0..16 => {
            let point = exponent as usize + 1;
            let padded = format!("{digits:0<width$}", width = point + 1);
            format!("{sign}{}.{}", &padded[..point], &padded[point..])
        }
        _ => {
            format!("{sign}{}{}{}e{exponent:+03}", &digits[..1], if digits.len() > 1 { "." } else { "" }, &digits[1..])
        }
    }
}

/// The digits, and the power of ten of the first.
fn shortest_digits(value: f64) -> (String, i32) {
    let split = |text: &str| {
        let (mantissa, exponent) = text.split_once('e').expect("it is in scientific notation");
        (mantissa.replace('.', ""), exponent.parse().expect("an exponent is a number"))
    };
    let shortest = split(&format!("{value:e}"));
    // Halfway between two candidates Rust's shortest form rounds up, whereas Python and a given precision round to even.
    let rounded = format!("{value:.*e}", shortest.0.len() - 1);
    if rounded.parse() == Ok(value) { split(&rounded) } else { shortest }
}

pub fn fixed_text(value: f64, digits: i64) -> String {
    if value.is_nan() { "nan".into() } else { format!("{value:.*}", digits.clamp(0, 100) as usize) }
}

fn trimmed(bytes: &[u8]) -> Option<&str> {
    Some(str::from_utf8(bytes).ok()?.trim_matches(|c| matches!(c, ' ' | '\t'..='\r')))
}

pub fn parse_int(bytes: &[u8]) -> Option<i64> {
    trimmed(bytes)?.parse().ok()
}

pub fn parse_float(bytes: &[u8]) -> Option<f64> {
    let text = trimmed(bytes)?;
    // Rust also takes `inf`, `nan`, `1.` and `.5`.
    let mantissa = text.trim_start_matches(['+', '-']).split(['e', 'E']).next()?;
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if mantissa.split('.').all(is_digits) { text.parse().ok() } else { None }
}

pub fn hash(bytes: &[u8]) -> u64 {
    const SEED: u64 = 0x9e37_79b9_7f4a_7c15;
    const MULTIPLIER: u64 = 0xd6e8_feb8_6659_fd93;
    let mix = |word: u64| {
        let product = u128::from(word) * u128::from(MULTIPLIER);
        product as u64 ^ (product >> 64) as u64
    };
    let start = SEED.wrapping_mul(bytes.len() as u64 + 1);
    mix(bytes.chunks(8).fold(start, |hash, chunk| {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        mix(hash ^ u64::from_le_bytes(word))
    }))
}
