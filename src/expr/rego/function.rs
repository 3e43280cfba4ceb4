//! What usher's built-in functions are made with. As in OPA, one that gets arguments of the wrong type is undefined.

use regorus::{Extension, Value as Term};

use super::meter::{ELEMENT, charge, charge_surface};

/// A function, with the number of its arguments.
pub type Provided = (u8, Box<dyn Extension>);

/// Also charges for the result.
pub fn function<const N: usize>(body: fn(&[Term; N]) -> Option<Term>) -> Provided {
    let call = move |arguments: Vec<Term>| {
        let result = arguments.as_slice().try_into().ok().and_then(body).unwrap_or(Term::Undefined);
        charge_surface(&result)?;
        Ok(result)
    };
    (N as u8, Box::new(call))
}

pub fn text(term: &Term) -> Option<&str> {
    term.as_string().ok().map(|text| &**text)
}

/// The text, once there is room for an element for each of its bytes.
pub fn by_character(value: &Term) -> Option<&str> {
    text(value).filter(|text| charge(text.len() * ELEMENT).is_ok())
}

pub fn elements(term: &Term) -> Option<Vec<&Term>> {
    match term {
        Term::Array(items) => Some(items.iter().collect()),
        Term::Set(items) => Some(items.iter().collect()),
        _ => None,
    }
}
