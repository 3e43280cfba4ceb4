//! Just enough of protobuf's text format to read CEL's conformance suite.

use std::iter::Peekable;
use std::str::Bytes;

/// A message, or a scalar with its escapes resolved.
#[derive(Debug, Default)]
pub struct Field {
    pub name: String,
    pub bytes: Vec<u8>,
    pub fields: Vec<Field>,
}

impl Field {
    pub fn parse(text: &str) -> Self {
        Self { fields: Reader(text.bytes().peekable()).fields(), ..Self::default() }
    }

    pub fn all<'f>(&'f self, name: &'static str) -> impl Iterator<Item = &'f Self> {
        self.fields.iter().filter(move |field| field.name == name)
    }

    pub fn get(&self, name: &'static str) -> Option<&Self> {
        self.all(name).next()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.bytes).unwrap()
    }

    pub fn text_of(&self, name: &'static str) -> &str {
        self.get(name).map_or("", Self::text)
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.name == name || self.fields.iter().any(|field| field.mentions(name))
    }
}

struct Reader<'t>(Peekable<Bytes<'t>>);

impl Reader<'_> {
    fn fields(&mut self) -> Vec<Field> {
        let mut fields = Vec::new();
        while self.upcoming().is_some() && self.0.next_if_eq(&b'}').is_none() {
            let mut field = Field { name: String::from_utf8(self.word()).unwrap(), ..Field::default() };
            match self.upcoming() {
                Some(b'{') => {
                    self.0.next();
                    field.fields = self.fields();
                }
                Some(b'"' | b'\'') => field.bytes = self.strings(),
                _ => field.bytes = self.word(),
            }
            fields.push(field);
        }
        fields
    }

    /// The next byte that is no space, separator or comment.
    fn upcoming(&mut self) -> Option<u8> {
        loop {
            match *self.0.peek()? {
                b'#' => self.0.find(|byte| *byte == b'\n'),
                b' ' | b'\t' | b'\r' | b'\n' | b':' | b',' | b';' => self.0.next(),
                byte => return Some(byte),
            };
        }
    }

    fn word(&mut self) -> Vec<u8> {
        std::iter::from_fn(|| self.0.next_if(|byte| !b" \t\r\n:,;{}#".contains(byte))).collect()
    }

    /// Adjacent strings are one.
    fn strings(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        while let Some(quote @ (b'"' | b'\'')) = self.upcoming() {
            self.0.next();
            while let Some(byte) = self.0.next().filter(|byte| *byte != quote) {
                if byte == b'\\' { self.escape(&mut bytes) } else { bytes.push(byte) }
            }
        }
        bytes
    }

    fn escape(&mut self, bytes: &mut Vec<u8>) {
        if self.0.peek().is_some_and(u8::is_ascii_digit) {
            return bytes.push(self.number(8, 3) as u8);
        }
        match self.0.next().unwrap() {
            b'x' | b'X' => bytes.push(self.number(16, 2) as u8),
            letter @ (b'u' | b'U') => {
                let code = self.number(16, if letter == b'u' { 4 } else { 8 });
                bytes.extend(char::from_u32(code).unwrap().to_string().bytes());
            }
            letter => bytes
                .push(b"abtnvfr".iter().position(|known| *known == letter).map_or(letter, |at| 7 + at as u8)),
        }
    }

    fn number(&mut self, radix: u32, most: usize) -> u32 {
        let digits =
            std::iter::from_fn(|| self.0.next_if(|byte| char::from(*byte).is_digit(radix))).take(most);
        digits.fold(0, |number, digit| number * radix + char::from(digit).to_digit(radix).unwrap())
    }
}
