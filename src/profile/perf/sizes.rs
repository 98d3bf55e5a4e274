//! linux-perf-data 0.13 allocates whatever a recording asks for. This checks first that the recording is at least that
//! large. The layout is in `tools/perf/Documentation/perf.data-file-format.txt` of Linux.

const EVENT_DESCRIPTIONS: usize = 12;

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// What `perf record -o -` writes has a header of only the magic and its own size, and then nothing but records.
pub fn is_pipe_form(recording: &[u8]) -> bool {
    word(recording, 8) == Some(16)
}

pub fn is_whole(recording: &[u8]) -> bool {
    if is_pipe_form(recording) { check_records(&recording[16..]) } else { check_sections(recording) }.is_some()
}

fn check_sections(recording: &[u8]) -> Option<()> {
    let word = |at: usize| word(recording, at);
    let section = |at: usize| recording.get(word(at)?..)?.get(..word(at + 8)?);
    let (_attributes, data, _event_types) = (section(24)?, section(40)?, section(56)?);
    // After the data comes a section for each feature whose bit is set.
    let features = (0..256).filter(|bit| word(72 + bit / 64 * 8).is_some_and(|bits| bits >> (bit % 64) & 1 == 1));
    for (index, feature) in features.enumerate() {
        check_feature(feature, section(word(40)? + data.len() + 16 * index)?)?;
    }
    Some(())
}

/// A record starts with 32 bits of type, 16 of flags and 16 of size.
fn check_records(mut rest: &[u8]) -> Option<()> {
    const HEADER_FEATURE: u32 = 80;
    while !rest.is_empty() {
        let header = word(rest, 0)?;
        let body = rest.split_off(..header >> 48)?.get(8..)?;
        if header as u32 == HEADER_FEATURE {
            check_feature(word(body, 0)?, &body[8..])?;
        }
    }
    Some(())
}

fn check_feature(feature: usize, mut rest: &[u8]) -> Option<()> {
    if feature == EVENT_DESCRIPTIONS {
        let number = |rest: &mut &[u8]| Some(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?) as usize);
        let (events, attribute_size) = (number(&mut rest)?, number(&mut rest)?);
        for _ in 0..events {
            rest.split_off(..attribute_size)?;
            let (ids, name_size) = (number(&mut rest)?, number(&mut rest)?);
            rest.split_off(..name_size + 8 * ids)?;
        }
    }
    Some(())
}
