//! From bytes to text, naming the likely cause when they are not UTF-8.

pub enum NotUtf8 {
    /// The whole file is in this other encoding.
    Encoding(&'static str),
    /// The first bad byte, its offset, and the text with each bad sequence replaced.
    Byte { byte: u8, offset: usize, repaired: String },
}

pub fn decode(mut bytes: Vec<u8>) -> Result<String, NotUtf8> {
    match bytes[..] {
        [0xef, 0xbb, 0xbf, ..] => drop(bytes.drain(..3)),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(NotUtf8::Encoding("UTF-32")),
        // Without a byte-order mark, UTF-16 shows as ASCII with a zero beside each character.
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            return Err(NotUtf8::Encoding("UTF-16"));
        }
        _ => {}
    }
    // Lines that end in a bare CR would otherwise all be part of the first comment.
    if !bytes.contains(&b'\n') {
        bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    String::from_utf8(bytes).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        let repaired = String::from_utf8_lossy(error.as_bytes()).into_owned();
        NotUtf8::Byte { byte: error.as_bytes()[offset], offset, repaired }
    })
}
