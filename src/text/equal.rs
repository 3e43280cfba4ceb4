//! Equality of short texts without a call.

/// Compares a machine word at a time. Keys and most values are short, and avoiding a call to `memcmp` spares the
/// caller from saving registers.
#[inline(always)]
pub fn equal(left: &str, right: &str) -> bool {
    let (left, right) = (left.as_bytes(), right.as_bytes());
    left.len() == right.len()
        && match left.len() {
            0..4 => left.iter().zip(right).all(|(left, right)| left == right),
            4..8 => {
                left.first_chunk::<4>() == right.first_chunk() && left.last_chunk::<4>() == right.last_chunk()
            }
            _ => {
                left.last_chunk::<8>() == right.last_chunk()
                    && left
                        .as_chunks::<8>()
                        .0
                        .iter()
                        .zip(right.as_chunks().0)
                        .all(|(left, right)| left == right)
            }
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_differ_in_any_one_place_are_told_apart() {
        for length in 0..30 {
            let key = "a".repeat(length);
            assert!(equal(&key.clone(), &key) && !equal(&format!("{key}a"), &key));
            for place in 0..length {
                assert!(!equal(&format!("{}b{}", &key[..place], &key[place + 1..]), &key));
            }
        }
    }
}
