//! Reads the call stacks that `runtime/record.c` has recorded.

/// `SPAWN`, `COLLECTOR` and `TOO_DEEP` there.
const SPAWN: u32 = 1 << 30;
const COLLECTOR: u32 = SPAWN - 1;
const TOO_DEEP: u32 = SPAWN - 2;
const NODE_BYTES: usize = 24;

/// Frames are named by their indices in the program's table.
#[derive(Default)]
pub struct RecordedStack {
    /// Innermost first.
    pub frames: Vec<usize>,
    /// Of the task whose turn came last.
    pub spawn: Option<usize>,
    pub is_collecting: bool,
    /// Its outer frames are missing.
    pub is_cut: bool,
    /// Samples or objects, and bytes.
    pub amounts: [u64; 2],
}

/// `None` if the file is not whole, or names more frames than there are.
pub fn read_stacks(file: &[u8], frame_count: usize) -> Option<Vec<RecordedStack>> {
    let nodes = file.as_chunks::<NODE_BYTES>().0;
    let word = |node: usize, at: usize| u64::from_le_bytes(nodes[node].as_chunks().0[at]);
    let (inner, frame) = (|node| word(node, 0) as u32 as usize, |node| (word(node, 0) >> 32) as u32);
    let count = nodes.first().map(|_| frame(0) as usize).filter(|&count| count <= nodes.len())?;
    let mut stacks = Vec::new();
    for outermost in (0..count).filter(|&node| word(node, 1) > 0 || word(node, 2) > 0) {
        let (mut node, amounts) = (outermost, [word(outermost, 1), word(outermost, 2)]);
        let mut stack = RecordedStack { amounts, ..RecordedStack::default() };
        while node != 0 {
            let known = |index: u32| Some(index as usize).filter(|&index| index < frame_count);
            match frame(node) {
                COLLECTOR => stack.is_collecting = true,
                TOO_DEEP => stack.is_cut = true,
                spawn @ SPAWN.. => stack.spawn = Some(known(spawn - SPAWN)?),
                index => stack.frames.push(known(index)?),
            }
            node = Some(inner(node)).filter(|&inner| inner < node)?;
        }
        stack.frames.reverse();
        stacks.push(stack);
    }
    Some(stacks)
}
