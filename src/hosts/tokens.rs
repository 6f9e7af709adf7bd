//! Counting tokens by o200k, the vocabulary of OpenAI's models. Other models count within about the
//! same range.

use std::sync::LazyLock;

use tiktoken_rs::CoreBPE;

/// It takes about 0.1 s to load, so nothing here may run on the screen's thread.
static TOKENIZER: LazyLock<Option<CoreBPE>> = LazyLock::new(|| tiktoken_rs::o200k_base().ok());

/// Text is counted in pieces, since the time for one unbroken word grows faster than its length.
const PIECE: usize = 2 << 10;
/// Of a longer text, this many pieces are counted, evenly spread.
const MAX_PIECES: usize = 128;

pub fn load() {
    LazyLock::force(&TOKENIZER);
}

pub fn count(text: &str) -> usize {
    let Some(tokenizer) = &*TOKENIZER else {
        return 0;
    };
    let stride = PIECE.max(text.len() / MAX_PIECES);
    let mut tokens = 0;
    let mut counted = 0;
    for start in (0..text.len()).step_by(stride) {
        let piece = &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + PIECE)];
        tokens += tokenizer.count_ordinary(piece);
        counted += piece.len();
    }
    tokens * text.len() / counted.max(1)
}

/// `950`, `9.1k`, `1.2M`.
pub fn short(tokens: usize) -> String {
    match tokens {
        0..1_000 => tokens.to_string(),
        1_000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_and_samples_stay_within_two_percent_of_the_whole() {
        let row = |n: u64| {
            format!(
                r#"{{"id":"{:016x}","名":"第{n}个问题的标题"}},"#,
                n.wrapping_mul(0x9e37_79b9_7f4a_7c15)
            )
        };
        for rows in [3, 300, 12_000] {
            let text: String = (0..rows).map(row).collect();
            let exact = TOKENIZER.as_ref().unwrap().count_ordinary(&text);
            assert!(count(&text).abs_diff(exact) * 50 <= exact, "{rows} rows");
        }
        assert_eq!((count(""), count("hello world")), (0, 2));
    }
}
