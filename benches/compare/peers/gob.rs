//! Just enough of Go's gob encoding to write a conversation as mods stores it.

/// Declares `[]struct { Role, Content string }`: type 65 is the slice, and 66 its element.
const TYPES: [&[u8]; 2] = [
    b"\xff\x81\x02\x01\x02\xff\x82\x00\x01\xff\x84\x00\x00",
    b"\xff\x83\x03\x01\x02\xff\x84\x00\x01\x02\x01\x04Role\x01\x0c\x00\x01\x07Content\x01\x0c\x00\x00\x00",
];
const VALUE_OF_TYPE_65: &[u8] = b"\xff\x82\x00";
const NEXT_FIELD: u8 = 1;
const END_OF_STRUCT: u8 = 0;

pub fn encode(messages: &[(&str, String)]) -> Vec<u8> {
    let mut value = [VALUE_OF_TYPE_65, &number(messages.len())].concat();
    for (role, content) in messages {
        for field in [role.as_bytes(), content.as_bytes()] {
            value.push(NEXT_FIELD);
            value.extend(with_length(field));
        }
        value.push(END_OF_STRUCT);
    }
    TYPES.into_iter().chain([&value[..]]).flat_map(with_length).collect()
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&number(bytes.len()), bytes].concat()
}

/// A negated byte count, then the bytes. Go would use fewer, but reads these as well.
fn number(number: usize) -> Vec<u8> {
    [&(-4_i8).to_be_bytes()[..], &(number as u32).to_be_bytes()].concat()
}
